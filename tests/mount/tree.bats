#!/usr/bin/env bats
# The shape of the tree, what it opens, and the same tree through ls, cat and status.
load helpers

@test "ImageNet's manifest with three shards on disk: only the one that is read is opened" {
    mkdir data
    cp "$DATA/_info.json" data
    read -r shard first length < <(jq -r '.splits.train.shard_lengths as $l |
        [foreach $l[] as $n (0; . + $n)] as $ends | ($ends | map(. > 1234567) | index(true)) as $s |
        "\($s) \($ends[$s] - $l[$s]) \($l[$s])"' data/_info.json)
    name() { jq -r ".splits.train.filenames[$1]" data/_info.json; }
    make_shard "data/$(name "$shard")" "$first" "$length"
    make_shard "data/$(name 0)" 0 1
    make_shard "data/$(name 1)" 0 1
    mkdir mnt
    need_fuse
    ASAN_OPTIONS=detect_leaks=0 strace -f -qq -e trace=open,openat -o trace "$SHARDFS" mount -f data/_info.json mnt 3>&- &
    eventually test -e mnt/info.json
    ls -l mnt mnt/by-shard mnt/by-index mnt/by-class mnt/labels mnt/by-index/* mnt/conv/*/by-index/* >/dev/null
    same "$(stat -c %F mnt/by-shard/train/* | uniq -c | xargs)" "1024 directory"
    same "$(names mnt/by-index/train | tail -c 8)" 0001281
    run -1 grep '\.tar"' trace
    same "$(<mnt/by-index/train/0001234/0001234567.jpg)" "image 1234567"
    shardfs umount mnt
    wait $!
    same "$(grep -o '[^/]*\.tar"' trace)" "$(name "$shard")\""
}

@test "without lengths, a sample opens the shards up to its own; entering a shard opens it alone" {
    for shard in 0 1 2 3; do make_shard "data/$shard.tar" $((shard * 5)) 5; done
    mount_at mnt data
    ls -l mnt/by-shard/train >/dev/null
    same "$(open_shards mnt)" ""
    same "$(<mnt/by-index/train/0000000/0000000007.jpg)" "image 7"
    ls mnt/by-shard/train/0003 >/dev/null
    same "$(open_shards mnt)" "0.tar 1.tar 3.tar"
}

@test "samples are numbered through the shards, 1,000 to a directory, with one spelling each" {
    make_shard data/2.tar 0 999
    make_shard data/10.tar 999 3
    mount_at mnt data
    top=mnt/by-index/train
    same "$(names $top)" "0000000 0000001"
    same "$(names $top/0000001)" "0000001000.cls 0000001000.jpg 0000001001.cls 0000001001.jpg"
    same "$(<$top/0000000/0000000999.jpg)" "image 999"
    for wrong in 1 00000001 0000002 0000000/0000001000.jpg 0000001/1000.jpg 0000001/0000001002.jpg \
        0000001/0000001000.png 0000001/0000001000 DAMAGED ../../by-shard/train/1 ../../train; do
        refused 1 "No such file" stat "$top/$wrong"
    done
}

@test "every path has its own inode, and only the by- trees have the shard's time" {
    make_shard data/a.tar 0 20
    touch -d @1500000000 data/a.tar
    mount_at mnt data --source data
    same "$(find mnt -printf '%i\n' | sort | uniq -d)" ""
    same "$(find mnt/by-* -type f -printf '%Ts\n' | sort -u)" 1500000000
    same "$(find mnt/{conv,mixed,labels,info.json} -printf '%Ts\n' | sort -u)" "$(stat -c %Y mnt)"
    # The kernel hashes inodes by their low bits, and crowded buckets slow every lookup.
    same "$(for inode in $(stat -c %i mnt/conv/*); do echo $((inode % 2 ** 20)); done | sort -u | wc -l)" 16
    same "$(find mnt ! -type f ! -type d)" ""
}

@test "info.json is the manifest in timm's form, with lengths only if it had them" {
    make_shard data/a.tar 0 2
    same "$(shardfs cat data info.json | jq -c .splits)" '{"train":{"name":"train","filenames":["a.tar"]}}'
    filter='.splits | map_values({filenames, shard_lengths, num_samples})'
    same "$(shardfs cat "$DATA/_info.json" info.json | jq "$filter")" "$(jq "$filter" "$DATA/_info.json")"
}

@test "ls and cat give the whole tree of a mount" {
    shardfs demo demo >/dev/null
    echo '["shape-3-32-32-3-8-2-0"]' >shapes.json
    given=('demo#validation' --shapes shapes.json --resume demo/resume.json --sources demo/sources.txt --length 20)
    mount_at mnt "${given[@]}"
    same "$(shardfs ls -lR "${given[@]}" / | awk '{print $1, $2, $3}' | sort)" \
        "$(find mnt -mindepth 1 -printf '%y %s %P\n' | sed 's/^f/-/' | sort)"
    for path in $(env -C mnt find . -type f | sort | awk 'NR % 37 == 1') mixed/state/7.json \
        mixed/rank/1-of-2/tars/mixed-0000000.tar; do
        shardfs cat "${given[@]}" "$path" | cmp - "mnt/$path"
    done
    refused 1 "no such file" shardfs cat demo by-shard/nothing
    refused 1 "it is a directory" shardfs cat demo by-shard
}

@test "status counts shards, bytes and requests, and lists each problem once" {
    make_shard data/a.tar 0 3
    make_shard data/b.tar 3 3
    make_shard data/c.tar 6 3
    truncate -s 2048 data/b.tar
    mount_at mnt data
    cat mnt/by-shard/train/0000/*.jpg >/dev/null
    for _ in 1 2; do run ! ls -l mnt/by-shard/train/0001; done
    shardfs status mnt --json >status.json
    same "$(jq -c '[.version, (.shards | .total, .indexed, .damaged), .served.bytes, .served.reads]' status.json)" \
        "[1,3,2,1,21,3]"
    same "$(jq '.problems | length' status.json) $(grep -c b.tar mnt.log)" "1 1"
    contains "$(shardfs status mnt)" "train: 2 of 3 indexed" "21 B in 3 reads" "open indexes: 2" \
        "b.tar: byte 2048: no end marker"
}

@test "an index of ImageNet-style names takes at most 40 bytes a member" {
    mapfile -t members < <(awk 'BEGIN { for (i = 0; i < 1251; i++) {
        key = sprintf("n%08d_%d", 1440764 + i * 977, 10000 + i)
        printf "%s.cls=%d\n%s.jpg=x\n%s.json={}\n", key, i % 1000, key, key } }')
    make_tar a.tar "${members[@]}"
    shardfs index a.tar
    (($(cat cache/indexes/* | wc -c) <= 40 * 3753))
}
