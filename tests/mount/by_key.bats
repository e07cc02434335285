#!/usr/bin/env bats
# by-key/, and --views.

load helpers
load mix

# contents DIR: each file's path and content, on one line.
contents() {
    (cd "$1" && grep -r '' . | sort | sed 's|^\./||' | xargs)
}

@test "by-key is what extracting every shard into one directory gives" {
    mkdir -p src/{a,b,c}/images/deep src/b/empty data extracted
    local n
    for n in {1..900}; do
        echo "$n" >"src/a/images/$((3 * n)).jpg"
        echo "b $n" >"src/b/images/$((3 * n + 1)).jpg"
    done
    echo deep >src/c/images/deep/x.tar.gz
    echo notes >src/c/README
    for n in a b c; do
        tar -cf data/$n.tar -C src/$n .
        tar -xf data/$n.tar -C extracted
    done
    mount_at mnt data
    same "$(shards_opened mnt)" 0
    same "$(cat mnt/by-key/train/images/4.jpg)" "b 1"
    diff -r mnt/by-key/train extracted
    [ ! -e mnt/by-key/train/images/5.jpg ]
    [ ! -e mnt/by-key/train/images/4~1.jpg ]
    [ ! -e mnt/by-key/train/4.jpg ]
    mount_at one data/b.tar
    diff -r one/by-key/train src/b
}

@test "paths that collide get their shard's number, and no name means two files" {
    make_tar data/0.tar a.seg.png=0 d/b=1 x=2 .hidden=3 only.txt=4
    make_tar data/1.tar a.seg.png=5 d/b=6 x/y.txt=7 .hidden=8
    make_tar data/2.tar a~1.seg.png=9 a~1~2.seg.png=10 a~7.seg.png=11
    local name expected=".hidden~0:3 .hidden~1:8 a~0.seg.png:0 a~1.seg.png:5 a~1~2.seg.png:9"
    expected+=" a~1~2~2.seg.png:10 a~7.seg.png:11 d/b~0:1 d/b~1:6 only.txt:4 x/y.txt:7 x~0:2"
    for name in $expected; do
        same "$(shardfs cat data "by-key/train/${name%:*}")" "${name#*:}"
    done
    mount_at mnt data
    same "$(contents mnt/by-key/train)" "$expected"
    for name in a.seg.png a~01.seg.png a~2.seg.png only~0.txt d/b; do
        [ ! -e mnt/by-key/train/$name ]
    done
    printf 'shard,key\n1,a\n' >drop.csv
    same "$(shardfs cat data by-key/train/a.seg.png --exclude drop.csv)" 0
}

@test "rows of several shards always have their shard's number" {
    make_rows data 2 1
    mount_at mnt data
    same "$(names mnt/by-key/train)" "0000000000~0.json 0000000000~1.json 0000000001~0.json"
    same "$(shardfs cat data by-key/train/0000000000~1.json | jq -r .id)" data/1/0
    same "$(shardfs cat data/0.jsonl by-key/train/0000000001.json | jq -r .id)" data/0/1
}

@test "with a damaged shard, by-key serves what is left and says that it lacks some" {
    make_shard data/0.tar 0 2
    make_shard data/1.tar 2 2
    truncate -s 2048 data/1.tar
    mount_at mnt data
    same "$(cd mnt/by-key/train && echo *.jpg D*)" "s00000.jpg s00001.jpg s00002.jpg DAMAGED"
    gives_eio cat mnt/by-key/train/s00003.jpg
    gives_eio cat mnt/by-key/train/DAMAGED
    mount_at skips data --skip-bad-shards
    same "$(cd skips/by-key/train && echo *.jpg D*)" "s00000.jpg s00001.jpg s00002.jpg D*"
}

@test "--views shows only those, in conv/ too" {
    make_shard data/0.tar 0 2
    local shape=shape-3-128-128-3-8-2-0
    mount_at mnt data --source train --views by-class,mixed
    same "$(names mnt)" "by-class mixed"
    [ ! -e mnt/conv ]
    mount_at some data -o views=by-class:conv:info.json
    same "$(names some)" "by-class conv info.json"
    same "$(names some/conv/$shape/input)" by-class
    mount_at conv data --views conv
    same "$(names conv)" conv
    same "$(names conv/conv/$shape/input)" "by-class by-index by-shard"
    refused 2 'no view "classes"|by-class' shardfs ls data . --views classes
    refused 2 "needs a mix" shardfs ls data . --views mixed
    refused 2 "needs a DATASET" shardfs ls --source data . --views labels
}
