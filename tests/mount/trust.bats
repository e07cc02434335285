#!/usr/bin/env bats
# When a saved index may stand for a shard, and what happens when a shard is touched.
# shellcheck disable=SC2154 # serve sets $url

load helpers
load store
load server

TOP=m/by-shard/train/0000

# make_version FILE LABEL TEXT: versions have one size, time, start and end.
make_version() {
    local filler
    filler=$(printf %070000d 0)
    make_tar "$1" "a.bin=$filler" "m.cls=$2" "m.json={\"kind\": $2}" "m.jpg=$3" n.cls=1 \
        'n.json={"kind": 1}' n.jpg=other "z.bin=$filler"
    touch -d @1700000000.5 "$1"
}

# zero FILE OFFSET COUNT
zero() {
    dd if=/dev/zero of="$1" bs="$3" seek="$2" count=1 oflag=seek_bytes conv=notrunc status=none
}

@test "a cached index and labels do not serve another version with the same size, time and ends" {
    make_version v1/a.tar 0 first
    make_version v2/a.tar 1 "the second"
    serve .
    for place in . "$url"; do
        shardfs index "$place/v1/a.tar" --label json:kind
        same "$(shardfs cat "$place/v2/a.tar" by-class/train/0001/m.jpg)" "the second"
        same "$(shardfs cat "$place/v2/a.tar" by-class/train/0001/m.jpg --label json:kind)" "the second"
    done
}

@test "a shard that is written in place and given its old time is indexed again" {
    make_lines a.jsonl 3000
    shardfs index a.jsonl
    touch -r a.jsonl before
    overwrite a.jsonl $(($(offset_of a.jsonl '{"id": "a.jsonl/1500"') - 1)) " "
    touch -r before a.jsonl
    same "$(shardfs cat a.jsonl by-shard/train/0000/0000001501.json)" "$(sed -n 1502p a.jsonl)"
}

@test "images with fixed times do not share an index, side by side or one after the other" {
    make_version v1/a.tar 0 first
    make_version v2/a.tar 1 "the second"
    for version in v1 v2; do
        touch -d @1700000000 $version/a.tar
        /sbin/mkfs.ext4 -q -O ^has_journal -d $version $version.image 2M
        /sbin/debugfs -w -R "set_inode_field a.tar ctime @1700000000" $version.image
    done
    unshare -m mount -o loop,ro v1.image v1 || skip "images cannot be mounted"
    # shellcheck disable=SC2016 # for the inner shell
    same "$(unshare -m sh -ec 'show() { "$0" cat "$1" by-shard/train/0000/m.jpg; }
        mount -o loop,ro v1.image v1; show v1
        mount -o loop,ro v2.image v2; show v2' "$SHARDFS")" "firstthe second"
    [ "$(printf '6.8\n%s\n' "$(uname -r)" | sort -V | head -1)" = 6.8 ] || return 0
    rm -r cache
    for version in v1 v2; do
        # shellcheck disable=SC2016
        unshare -m sh -ec 'mount -o loop,ro "$1" v1; "$0" cat v1 by-shard/train/0000/m.jpg' \
            "$SHARDFS" $version.image >>shown
    done
    same "$(<shown)" "firstthe second"
}

@test "a copy that keeps its times keeps its indexes and decompressed blocks" {
    make_version data/0.tar 0 first
    gzip <data/0.tar >data/1.tgz
    shardfs index data
    cp -a data copy
    mount_at m copy
    same "$(cat m/by-shard/train/*/m.jpg)" firstfirst
    same "$(counter m indexes_built) $(counter m bytes_unpacked)" "0 0"
}

@test "an ETag that looks like a hash does not vouch for an index at another address" {
    make_version data/v1/a.tar 0 first
    make_version data/v2/a.tar 0 "the second"
    serve data
    rules no-version "header=ETag:\"$(md5sum <<<"mtime-size" | cut -c 1-32)\""
    shardfs index "$url/v1/a.tar" --index-dir published
    same "$(shardfs cat "$url/v2/a.tar" by-shard/train/0000/m.jpg)" "the second"
    options=(--index-dir published --cache-dir node)
    same "$(shardfs cat "$url/v2/a.tar" by-shard/train/0000/n.jpg "${options[@]}")" other
    refused 1 "$url/v2/a.tar|index" shardfs cat "$url/v2/a.tar" by-shard/train/0000/m.jpg "${options[@]}"
}

@test "a label that was corrected after publishing is served from a disk, and gives EIO from a server" {
    make_version old/a.tar 0 image
    make_version new/a.tar 1 image
    shardfs index old --index-dir published --label json:kind --cache-dir publisher
    serve new
    for label in cls json:kind; do
        options=(--index-dir published --label "$label")
        contains "$(shardfs cat new labels/train/samples.tsv "${options[@]}")" $'\tm\t1\n'
        refused 1 "sample 1 does not have the label" \
            shardfs cat "$url/a.tar" by-class/train/0000/m.jpg "${options[@]}" --cache-dir node
        same "$(shardfs cat "$url/a.tar" by-class/train/0001/n.jpg "${options[@]}" --cache-dir node)" other
        refused 1 stale_index shardfs check "$url/a.tar" --deep --json "${options[@]}" --cache-dir checker
    done
}

@test "by-class of a remote copy is listed without its samples, and each takes one request" {
    make_photos data/0.tar 0 60 100000
    shardfs index data --index-dir published --label json:kind --cache-dir publisher
    serve data
    mount_at m "$url/0.tar" --index-dir published --label json:kind
    same "$(find m/by-class -type f -size +90k | wc -l) $(requests)" "60 2"
    cmp m/by-class/train/0001/p00031.jpg <(tar xOf data/0.tar p00031.jpg)
    same "$(requests)" 3
}

@test "a touched shard is served on if its index has a hash of all of it, and a tar after touch -a" {
    make_version data/0.tar 0 image
    make_version data/1.tar 0 image
    make_lines data/2.jsonl 3000
    make_lines data/3.jsonl 3000
    make_photos plain.tar 0 10 60000
    gzip -1 <plain.tar >data/4.tgz
    jq -n '{splits: {train: {filenames: ["0.tar", "1.tar", "2.jsonl", "3.jsonl", "4.tgz"]}}}' >data/_info.json
    shardfs index data
    rm -r cache/blocks
    mount_at m data
    ls m/by-shard/train/* >/dev/null
    touch -a data/0.tar
    touch data/{1.tar,2.jsonl,4.tgz}
    overwrite data/3.jsonl "$(offset_of data/3.jsonl 3.jsonl/1500)" X
    same "$(<$TOP/m.jpg)" image
    gives_eio cat m/by-shard/train/0001/m.jpg
    same "$(<m/by-shard/train/0002/0000001500.json)" "$(sed -n 1501p data/2.jsonl)"
    gives_eio cat m/by-shard/train/0003/0000001500.json
    cmp m/by-shard/train/0004/p00005.jpg <(tar xOf plain.tar p00005.jpg)
}

@test "another version that is copied over a mounted shard with its time gives EIO" {
    make_version data/a.tar 0 first
    make_version other.tar 0 "the second"
    mount_at m data
    ls $TOP >/dev/null
    cp -p other.tar data/a.tar
    gives_eio cat $TOP/m.jpg
}

@test "zeros that were never filled in are damage, and no member is served with them" {
    make_photos whole.tar 0 30 60000
    mkdir whole data
    tar xf whole.tar -C whole
    size=$(stat -c %s whole.tar)
    header=$(($(offset_of whole.tar p00020.json) / 512 * 512))
    holes=("300000 $((size - 300000))" "$((size - 1200000)) 1200000" "262144 131072"
        "65536 $((header - 65536))" "$((header - 8192)) 8292")
    for number in "${!holes[@]}"; do
        cp whole.tar "data/$number.tar"
        # shellcheck disable=SC2086 # an offset and a count
        zero "data/$number.tar" ${holes[number]}
    done
    gzip -1 <data/0.tar >data/5.tgz
    for tool in gzip zstd xz bzip2; do
        head -c 102400 whole.tar | $tool -1 >"data/6-$tool.tar"
        truncate -s 2M "data/6-$tool.tar"
    done
    mount_at m data
    for shard in m/by-shard/train/*; do
        run -1 diff -r whole "$shard"
        same "$(grep -v '^Only in whole' <<<"$output")" "Only in $shard: DAMAGED"
    done
    cmp whole/p00029.jpg m/by-shard/train/0002/p00029.jpg
    contains "$(<m.log)" "0.tar: byte" "are all zeros, as in an unfinished download"
}

@test "whole rows that are followed by a download's zeros are not taken for all" {
    make_lines rows.jsonl 100
    for tool in cat gzip zstd xz bzip2; do
        $tool <rows.jsonl >"$tool.jsonl"
        truncate -s 2M "$tool.jsonl"
        refused 1 "0000000099.json|DAMAGED" shardfs ls "$tool.jsonl" by-shard/train/0000
    done
}

@test "the padding of large records is not damage" {
    head -c 3000 /dev/zero >zeros.npy
    tar cf one.tar -b 2048 zeros.npy
    cat one.tar one.tar >two.tar
    same "$(shardfs index '{one,two}.tar')" "2 shards, 3 samples: 2 indexed now, 0 already indexed"
    for blocks in 1 20 64 100 126 200 1000 2000; do
        tar cf "b$blocks.tar" -b $blocks zeros.npy
    done
    cat b64.tar b20.tar b1.tar >b-joined.tar
    cat b126.tar b20.tar >b-pair.tar
    for shard in b*.tar; do
        shardfs cat "$shard" by-shard/train/0000/zeros.npy | cmp - zeros.npy
    done
    contains "$(shardfs index 'b*.tar')" "10 shards, 13 samples"
}

@test "check says that zstd without a checksum is not checked" {
    make_lines rows 10
    zstd <rows >with.jsonl.zst
    zstd --no-check <rows >without.jsonl.zst
    contains "$(shardfs check '{with,without}.jsonl.zst')" "1 shard of train: zstd without a checksum"
}

@test "a corrupt pax record is damage" {
    make_photos a.tar 0 3 100
    record=$(offset_of a.tar " atime=")
    for change in "$((record - 2)) 99" "$((record - 1)) x" "$((record + 6)) _"; do
        cp a.tar b.tar
        # shellcheck disable=SC2086 # an offset and a text
        overwrite b.tar $change
        refused 1 "corrupt header|DAMAGED" shardfs ls b.tar by-shard/train/0000
    done
}

@test "an error is printed once, and that of a limit does not ask for the shard to be restored" {
    { echo '{}' && printf '%70000s' "" | tr ' ' '\n' && echo '{}'; } >a.jsonl
    refused 1 "past the limit|split the shard" shardfs cat a.jsonl by-shard/train/0000/absent
    same "$(grep -c error: <<<"$output")" 1
    [[ $output != *restore* ]]
}

@test "the cache is private, also one that was open, and published indexes are not" {
    umask 022
    make_shard plain.tar 0 3
    gzip <plain.tar >a.tgz
    shardfs index a.tgz --index-dir published
    same "$(find cache -perm /077)" ""
    same "$(stat -c %a published published/* | xargs)" "755 644"
    chmod 755 cache/*
    shardfs index a.tgz
    same "$(find cache -perm /077)" ""
}
