#!/usr/bin/env bats
# Signals to readers that wait, and to the daemon.
# shellcheck disable=SC2154,SC2030,SC2031 # the helpers set $url and $daemons for each test
# shellcheck disable=SC2016 # the readers' scripts are quoted
load helpers
load store
load server

has_waiting() {
    (($(counter mnt slow) >= $1))
}

# Each of four readers handles another signal, and gets it while it waits for a listing. They use
# dash, because bash itself drops a glob on SIGINT.
lists_whole_despite_signals() {
    local signal readers=() signals=(TERM HUP ALRM INT) shard=0
    for signal in "${signals[@]}"; do
        env --default-signal=INT dash -c 'trap : "$0"; echo "$1"/*.jpg' "$signal" \
            "mnt/by-shard/train/000$((shard++))" >"$signal.out" 3>&- &
        readers+=($!)
    done
    eventually has_waiting 4
    for shard in 0 1 2 3; do
        kill -"${signals[shard]}" "${readers[shard]}" || has_ended "${readers[shard]}"
    done
    wait "${readers[@]}"
    same "$(cat ./*.out | wc -w) $(counter mnt interrupted)" "40 0"
}

serve_slowly() {
    for shard in 0 1 2 3; do make_shard "data/$shard.tar" "${shard}0" 10; done
    serve data
    rules delay=700 times=4
}

@test "a reader that handles a signal gets the whole listing" {
    serve_slowly
    mount_at mnt "$url/{0..3}.tar"
    lists_whole_despite_signals
}

@test "and so it does from a daemon that cannot see its process" {
    need_fuse
    unshare --pid --fork true || skip "needs root"
    serve_slowly
    mkdir mnt
    unshare --pid --fork "$SHARDFS" mount -f "$url/{0..4}.tar" mnt 3>&- &
    daemons+=($!)
    eventually is_mounted mnt
    lists_whole_despite_signals

    rules stall
    before=$(counter mnt slow)
    ls mnt/by-shard/train/0004 3>&- &
    eventually has_waiting $((before + 1))
    kill $!
    eventually has_ended $!
    ends_with 143 $!
}

@test "Ctrl-C ends the read and the listing of a program that handles it" {
    for shard in 0 1; do make_photos "data/$shard.tar" 0 4 300000; done
    shardfs index data --index-dir published --cache-dir publisher
    serve data
    SHARDFS_HTTP_TIMEOUT=600 mount_at mnt "$url/{0..1}.tar" --index-dir published
    ls mnt/by-shard/train/0000
    before=$(counter mnt slow)
    rules stall
    env --default-signal=INT dd if=mnt/by-shard/train/0000/p00002.jpg of=got 3>&- &
    readers=($!)
    env --default-signal=INT bash -c 'trap "exit 130" INT; echo "$0"/*' mnt/by-shard/train/0001 3>&- &
    readers+=($!)
    eventually has_waiting $((before + 2))
    kill -INT "${readers[@]}"
    for reader in "${readers[@]}"; do
        eventually has_ended "$reader"
        ends_with 130 "$reader"
    done
}

@test "the daemon ignores SIGUSR1 and SIGUSR2, and says why it stops" {
    make_shard a.tar 0 1
    mount_at mnt a.tar
    kill -USR1 "${daemons[0]}"
    kill -USR2 "${daemons[0]}"
    same "$(cat mnt/by-shard/train/0000/s00000.jpg)" "image 0"
    unmount mnt
    contains "$(tail -n 1 mnt.log)" "stopping, because it was unmounted"
    mount_at mnt a.tar
    kill -TERM "${daemons[1]}"
    eventually has_ended "${daemons[1]}"
    contains "$(tail -n 1 mnt.log)" "stopping, because of signal 15"
}
