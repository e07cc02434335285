#!/usr/bin/env bats
# What people are told, and what a terminal is sent.
load helpers

@test "mount succeeds only if something is mounted" {
    need_fuse
    make_shard a.tar 0 1
    mkdir mnt
    for key in splice_write splice_move splice_read writeback_cache max_read=1 sync_read; do
        run shardfs mount a.tar mnt -o $key 3>&-
        if ((status)); then
            contains "$output" "nothing is mounted"
            run -1 is_mounted mnt
        else
            same "$(cat mnt/by-shard/train/0000/s00000.jpg)" "image 0"
            unmount mnt
        fi
    done
}

@test "after 10,000 problems a new one is still logged, and only once" {
    make_shard data/00000.tar 0 1
    mount_at mnt 'data/{00000..10001}.tar'
    ls mnt/by-shard/train/0* mnt/by-shard/train/10000 >/dev/null
    run -2 ls mnt/by-shard/train/10001/{a,b}.jpg
    same "$(grep -c 10001.tar mnt.log)" 1
    same "$(shardfs status mnt --json | jq '.problems | length')" 10000
}

@test "controls beyond ASCII are escaped for people, and kept in data" {
    odd=$'a\xc2\x9b\xe2\x80\xaeb\xc3\xa9'
    shown='a\xc2\x9b\xe2\x80\xaeb'$'\xc3\xa9'
    make_tar "$odd/0.tar" "$odd.jpg=x" "$odd.cls=1"
    head -c 600 "$odd/0.tar" >"$odd/1.tar"
    mount_at mnt "$odd"
    ls -R mnt/by-shard >/dev/null
    shardfs status mnt >status.txt
    run -1 shardfs check "$odd" --report page.html
    echo "$output" >check.txt
    script -qec "$SHARDFS ls $odd/0.tar by-shard/train/0000" ls.txt >/dev/null
    sed -i '1d' ls.txt # the command
    for file in mnt.log status.txt check.txt page.html ls.txt; do
        contains "$(<$file)" "$shown"
        run -1 grep -cF -e $'\xc2\x9b' -e $'\xe2\x80\xae' $file
    done
    shardfs status mnt --json >status.json
    run -1 shardfs check "$odd" --json
    echo "$output" >check.json
    for file in status.json check.json; do
        contains "$(<$file)" 'a\u009b\u202eb'$'\xc3\xa9'
        run -1 grep -cF -e $'\xc2\x9b' -e $'\xe2\x80\xae' $file
    done
    same "$(jq -r .dataset status.json)" "$odd"
    contains "$(shardfs cat mixed/origin/0000000.tsv --source "$odd/0.tar")" "$odd"
    contains "$(shardfs cat "$odd/0.tar" labels/train/samples.tsv)" "$odd"
}
