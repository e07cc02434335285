#!/usr/bin/env bats
# A damaged shard gives its whole members and says what it lacks.
load helpers
load store

# Three shards of four samples. A member takes 1,024 bytes.
setup() {
    common_setup
    for shard in 0 1 2; do make_shard "data/$shard.tar" $((shard * 4)) 4; done
    jq -n '{splits: {train: {filenames: "{0..2}.tar", shard_lengths: [4, 4, 4]}}}' >data/_info.json
}

BAD=mnt/by-shard/train/0001
NUMBERED=mnt/by-index/train/0000000

# shows_damage NAMES CAUSE
shows_damage() {
    mount_at mnt data
    same "$(names $BAD)" "DAMAGED${1:+ $1}"
    gives_eio stat $BAD/DAMAGED
    gives_eio cat $BAD/DAMAGED
    gives_eio ls mnt/by-class/train
    gives_eio cat mnt/labels/train/samples.tsv
    same "$(cat $NUMBERED/000000000{3,8}.jpg)" "image 3image 8"
    same "$(names mnt/by-shard/train/0002 | wc -w)" 8
    contains "$(<mnt.log)" "data/1.tar: $2"
}

@test "a missing shard" {
    rm data/1.tar
    shows_damage "" "the shard is missing"
    gives_eio cat $NUMBERED/0000000004.jpg
}

@test "a shard cut inside a member never serves a part of it" {
    truncate -s $((2 * 1024 + 515)) data/1.tar
    shows_damage "s00004.cls s00004.jpg" "cut at byte 2563, inside s00005.jpg"
    gives_eio cat $BAD/s00005.jpg
    gives_eio cat $NUMBERED/0000000005.jpg
    contains "$(names $NUMBERED)" "0000000004.jpg 0000000008.cls" DAMAGED
}

@test "a shard cut between two members, where a sample may lack a field" {
    truncate -s $((3 * 1024)) data/1.tar
    shows_damage "s00004.cls s00004.jpg s00005.jpg" "byte 3072: no end marker"
    same "$(<$NUMBERED/0000000005.jpg)" "image 5"
    gives_eio cat $NUMBERED/0000000005.cls
}

@test "a corrupt header costs its member, and those after it have no number" {
    overwrite data/1.tar $((2 * 1024 + 3)) XX
    shows_damage "s00004.cls s00004.jpg s00005.cls s00006.cls s00006.jpg s00007.cls s00007.jpg" \
        "byte 2048: corrupt header"
    same "$(<$BAD/s00007.jpg)" "image 7"
    gives_eio cat $NUMBERED/0000000005.jpg
}

@test "bytes after the end marker" {
    echo junk >>data/1.tar
    shows_damage "$(echo s0000{4..7}.{cls,jpg})" "byte "
    contains "$(<mnt.log)" "neither zeros nor another tar"
}

@test "an empty file, and one that is no tar" {
    : >data/1.tar
    shows_damage "" "cut at byte 0"
    unmount mnt
    seq 1000 >data/1.tar
    shows_damage "" "byte 0: corrupt header; or it is not a tar"
}

@test "at whatever byte a shard is cut, the listing says so and what it lists is right" {
    mkdir cuts
    for ((size = 0; size < 9 * 1024; size += 97)); do
        head -c $size data/1.tar >"cuts/$size.tar"
    done
    mkdir whole
    tar xf data/1.tar -C whole
    mount_at mnt cuts
    for shard in mnt/by-shard/train/*; do
        run -1 diff -r whole "$shard"
        same "$(grep -v '^Only in whole' <<<"$output")" "Only in $shard: DAMAGED"
    done
}

@test "cp, tar and rsync save every whole member, and still fail" {
    truncate -s 2600 data/1.tar
    mount_at mnt data
    mkdir untarred
    run -1 cp -r $BAD copied
    run ! rsync -a $BAD/ synced
    run ! tar cf saved.tar -C $BAD .
    tar xf saved.tar -C untarred
    for copy in copied synced untarred; do
        same "$(names $copy)" "s00004.cls s00004.jpg s00005.jpg"
    done
    refused 1 "DAMAGED|incomplete" shardfs ls data by-shard/train/0001
}

@test "--skip-bad-shards serves what is whole under the same numbers" {
    truncate -s 2048 data/1.tar
    mount_at mnt data --skip-bad-shards
    same "$(find mnt -name DAMAGED)" ""
    same "$(find mnt/by-class/train -type f | wc -l)" 9
    same "$(<$NUMBERED/0000000008.jpg)" "image 8"
}

@test "fewer samples than promised give EIO, and more show only in by-shard" {
    make_shard data/0.tar 0 5
    make_shard data/1.tar 4 3
    mount_at mnt data
    same "$(<mnt/by-shard/train/0000/s00004.jpg)" "image 4"
    gives_eio cat $NUMBERED/0000000007.jpg
    same "$(cat $NUMBERED/000000000{6,8}.jpg)" "image 6image 8"
    contains "$(names $NUMBERED)" DAMAGED
    contains "$(<mnt.log)" "0.tar: it has 5 samples, but the manifest promises 4" "1.tar: it has 3 samples"
}

@test "without lengths, by-index marks the place where samples were lost" {
    rm data/_info.json
    truncate -s 2048 data/1.tar
    mount_at mnt data
    contains "$(names $NUMBERED)" DAMAGED
    same "$(names mnt/by-index/train)" "0000000 DAMAGED"
}

@test "a shard that changes gives its old bytes or EIO, and the next mount its new ones" {
    mount_at mnt data
    ls mnt/by-shard/train/* >/dev/null
    overwrite data/0.tar 512 "IMAGE"
    make_shard new.tar 40 4
    mv new.tar data/1.tar
    rm data/2.tar
    gives_eio cat mnt/by-shard/train/0000/s00000.jpg
    same "$(cat $NUMBERED/000000000{4,8}.jpg)" "image 4image 8"
    contains "$(<mnt.log)" "0.tar: changed while in use"
    mount_at next data
    same "$(cat next/by-index/train/0000000/000000000{0,4}.jpg)" "IMAGE 0image 40"
}
