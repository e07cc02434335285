#!/usr/bin/env bats
# Past a limit, refusal is quick and clear, within 1 GB of memory.
load helpers

setup() {
    common_setup
    [ -z "$SANITIZE" ] || skip "sanitizers need more address space than the cap"
    make_shard a.tar 0 1
}

capped() {
    (ulimit -v 1000000 && exec timeout 60 "$SHARDFS" "$@")
}

# repeated COUNT LINE
repeated() {
    head -n "$1" < <(yes "$2")
}

@test "a manifest that is too large, too deep or has too many values" {
    truncate -s 3G large.json
    refused 1 "large.json|limit of 128" capped ls large.json /
    head -c 1000000 /dev/zero | tr '\0' '[' >deep.json
    refused 1 "deep.json" capped ls deep.json /
    { printf '['; repeated 30000000 0, | tr -d '\n'; printf '0]'; } >wide.json
    refused 1 "wide.json|limit of 4,000,000" capped ls wide.json /
}

@test "patterns and manifests with too many shards or samples" {
    for pattern in '{0..99999999999}.tar' '{0..999}{0..999}{0..999}.tar' "$(printf '{a,b}%.0s' {1..64})"; do
        refused 1 "limit of 1,000,000" capped ls "$pattern" /
    done
    refused 1 "limit" capped ls "$(printf 'x%.0s' {1..3000}){0..999999}.tar" /
    echo '{"splits": {"a": {"filenames": "{1..600000}.tar"}, "b": {"filenames": "{1..600000}.tar"}}}' >m.json
    refused 1 "m.json|limit of 1,000,000" capped ls m.json /
    echo '{"splits": {"a": {"filenames": ["a.tar"], "shard_lengths": [10000000001]}}}' >m.json
    refused 1 "m.json|limit of 10,000,000,000" capped ls m.json /
}

@test "a tar with too many members or too long names" {
    touch k
    tar cf header -b 1 k
    truncate -s 512 header
    for _ in {1..12}; do cat header header >twice; mv twice header; done
    zstd -q header
    repeated 1000 header.zst | xargs cat >members.tar.zst
    SHARDFS_MAX_UNPACK_RATIO=1000000 refused 1 "members.tar.zst|limit of 4,000,000 members" \
        capped index members.tar.zst --cache-size 0

    make_tar long.tar "$(head -c 120000 /dev/zero | tr '\0' n)=x"
    zstd -q long.tar
    repeated 2400 long.tar.zst | xargs cat >names.tar.zst
    SHARDFS_MAX_UNPACK_RATIO=1000000 refused 1 "names.tar.zst|limit of 256 MiB of names" \
        capped index names.tar.zst --cache-size 0
}

@test "a shard that decompresses without end" {
    head -c 100M /dev/zero | zstd -q >part.zst
    repeated 2000 part.zst | xargs cat >bomb.tar.zst
    refused 1 "bomb.tar.zst|limit of 500 to 1" capped index bomb.tar.zst --cache-size 0
}

@test "shapes, weights and class lists" {
    echo '["shape-3-4096-4096-3-4096-1-0"]' >shapes.json
    refused 1 "shapes.json|limit" capped ls a.tar conv --shapes shapes.json
    truncate -s 3G weights.safetensors
    refused 1 "weights.safetensors|limit of 1" capped ls a.tar conv --weights weights.safetensors
    seq 1000001 >classes.txt
    refused 1 "classes.txt|1,000,000" capped ls a.tar / --classes classes.txt
}
