#!/usr/bin/env bats
# Shards that lie in a tar or a zip.
# shellcheck disable=SC2154 # bats sets $output, and serve sets $url

load helpers
load server

# Three shards in ./plain, and the same in www/outer.tar.
make_outer() {
    mkdir www
    for n in 1 2 10; do make_shard plain/n$n.tar $((n * 100)) 100; done
    echo notes >plain/README
    tar cf www/outer.tar -C plain n10.tar README n2.tar n1.tar
}

# same_views DIR: it shows what ./plain does.
same_views() {
    is_mounted expected || mount_at expected plain --cache-dir plain-cache
    for view in by-shard by-index by-class; do
        diff -r "expected/$view" "$1/$view"
    done
}

@test "each inner archive that matches is a shard, in any outer archive" {
    make_outer
    zstd -q www/outer.tar -o outer.tar.zst
    zip -qj -0 stored.zip plain/*
    zip -qr deflated.zip plain
    zip -qj twice.zip www/outer.tar
    mkdir packed
    for n in 1 2 10; do gzip <plain/n$n.tar >packed/n$n.tar.gz; done
    tar cJf packed.tar.xz packed
    local number=0
    for pattern in 'www/outer.tar/*.tar' 'www/outer.tar/n{1,2,10}.tar' 'outer.tar.zst/*' \
        'sto*.zip/n*.tar' 'deflated.zip/**/*.tar' deflated.zip/plain 'twice.zip/outer.tar/*.tar' \
        'packed.tar.xz/packed/*.gz'; do
        SHARDFS_DECODER_MIB=1 mount_at m$((++number)) "$pattern"
        same_views m$number
    done
}

@test "inner zips, rows and manifests are read too" {
    echo '{"a":1}' >rows.jsonl
    zip -q inner.zip rows.jsonl
    echo '{"splits": {"test": {"filenames": ["rows.jsonl"]}}}' >_info.json
    tar cf outer.tar inner.zip rows.jsonl _info.json
    same "$(shardfs cat outer.tar/inner.zip by-shard/train/0000/rows.jsonl)" '{"a":1}'
    same "$(shardfs cat outer.tar/_info.json by-index/test/0000000/0000000000.json)" '{"a":1}'
}

@test "the indexes of both are cached" {
    make_outer
    mount_at first 'www/outer.tar/*.tar'
    same_views first
    mount_at second 'www/outer.tar/*.tar'
    same_views second
    same "$(counter second indexes_built) $(counter second indexes_loaded)" "0 4"
}

@test "a remote archive is entered, with its query, and a published index spares reading it" {
    make_outer
    serve www
    mount_at listed "$url/outer.tar/*.tar?signature=secret"
    same_views listed
    run -1 grep -r secret listed.log
    mount_at named "$url/outer.tar/n{1,2,10}.tar" --cache-dir named-cache
    same_views named

    shardfs index 'www/outer.tar/*.tar' --index-dir published --cache-dir publisher
    mount_at m "$url/outer.tar/*.tar" --index-dir published --cache-dir node
    same_views m
    same "$(counter m indexes_built)" 0
    refused 1 "absent.tar|404" shardfs check "$url/absent.tar/*.tar"
}

@test "a directory that is named like an archive is still a directory" {
    make_shard www/d.tar/a.tar 0 2
    make_shard www/b.tar 0 1
    tar cf www/outer.tar -C www b.tar
    ln -s outer.tar www/link.tar
    serve www
    for dataset in www/d.tar/a.tar 'www/*/*.tar' "$url/d.tar/a.tar"; do
        same "$(shardfs check "$dataset" --json | jq '.splits[].samples')" 2
    done
}

@test "a shuffled mix of inner shards resumes from its checkpoint" {
    make_outer
    local mix=(--source 'www/outer.tar/*.tar' --shuffle 64)
    shardfs cat mixed/state/120.json "${mix[@]}" >state.json
    shardfs cat mixed/tars/mixed-0000000.tar "${mix[@]}" | tar xO | grep -ao 'image [0-9]*' >all
    shardfs cat mixed/tars/mixed-0000000.tar --resume state.json | tar xO |
        grep -ao 'image [0-9]*' >rest
    same "$(sort -u all | wc -l)" 300
    same "$(<rest)" "$(tail -n +121 all)"
}

@test "a cut or changed outer archive loses no shard in silence" {
    make_outer
    head -c 500000 www/outer.tar >cut.tar
    refused 1 "cut.tar is damaged|--skip-bad-shards" shardfs ls 'cut.tar/*.tar' by-shard/train
    same "$(shardfs ls 'cut.tar/*.tar' by-shard/train --skip-bad-shards | xargs)" "0000 0001"
    refused 1 "n3.tar|missing" shardfs check 'www/outer.tar/n{1..3}.tar'
    refused 1 "no file matches" shardfs check 'www/outer.tar/*.zip'

    mount_at m 'www/outer.tar/*.tar'
    ls m/by-shard/train/0000 >/dev/null
    tar cf www/outer.tar -C plain n1.tar README n10.tar n2.tar
    gives_eio cat m/by-shard/train/0000/s00150.jpg
}

@test "whoever mounts the outer archive is told what to type" {
    make_outer
    run -0 mount_at m www/outer.tar
    contains "$output" "'$PWD/www/outer.tar/*.tar'"
    zip -qr outer.zip plain
    run shardfs check outer.zip
    contains "$output" "'$PWD/outer.zip/**/*.tar'"
    run -0 shardfs check 'www/outer.tar/*.tar'
    run -1 grep "holds archives" <<<"$output"
}

@test "so is whoever mounts a zip of tables" {
    echo '{"a": 1}' | tee a.jsonl >b.jsonl
    zip -q rows.zip a.jsonl b.jsonl
    contains "$(shardfs ls rows.zip by-shard/train/0000 2>&1)" "it holds tables" "rows.zip/*.jsonl'"
}
