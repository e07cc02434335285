# Shared by the tests that use the fault-injecting server, which listens on loopback only.

# serve DIR [NAME]: serves DIR at $url. Its rules and its log of requests are in NAME/.
serve() {
    local control=${2:-server}
    mkdir -p "$control"
    "$TOOLS/fault_server" "$PWD/$1" "$PWD/$control" >/dev/null 2>&1 3>&- &
    servers+=($!)
    eventually test -s "$control/port"
    # shellcheck disable=SC2034 # for the test
    url=http://127.0.0.1:$(<"$control/port")
}

# rules WORD...: see fault_server.c.
rules() {
    echo "$*" >server/rules.new
    mv server/rules.new server/rules
}

requests() {
    wc -l <server/log
}

setup() {
    common_setup
    servers=()
    export no_proxy=127.0.0.1 SHARDFS_HTTP_RETRIES=2
}

teardown() {
    [ ${#servers[@]} -eq 0 ] || kill "${servers[@]}"
    common_teardown
}
