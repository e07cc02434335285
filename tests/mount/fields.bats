#!/usr/bin/env bats
# --fields.
load helpers

@test "by-index and mixed/ show the chosen fields, and other views show all" {
    make_tar a.tar a.txt=t a.JPG=i a.cls=1 a.seg.png=s b.json={} b.JPG=j b.cls=0
    mount_at mnt a.tar --source train --fields 'cls, .jpg'
    shown="0000000000.JPG 0000000000.cls 0000000001.JPG 0000000001.cls"
    for view in by-index/train mixed/by-index mixed/rank/0-of-1/by-index; do
        same "$(names mnt/$view/0000000)" "$shown"
        [ ! -e mnt/$view/0000000/0000000000.txt ]
        [ ! -e mnt/$view/0000000/0000000001.json ]
    done
    for view in tars workers/1-by-2/tars; do
        same "$(tar tf mnt/mixed/$view/mixed-0000000.tar | xargs)" "$shown"
        same "$(tar xOf mnt/mixed/$view/mixed-0000000.tar)" i1j0
    done
    same "$(names mnt/by-shard/train/0000 | wc -w)" 7
}

@test "a sample with none of the fields is told of, and never vanishes from a tar" {
    make_tar a.tar a.jpg=i b.png=j b.txt=t
    mount_at mnt a.tar --source train --fields jpg
    same "$(names mnt/by-index/train/0000000)" 0000000000.jpg
    contains "$(<mnt.log)" "a.tar: a sample has none of --fields; it has png, txt"
    gives_eio cat mnt/mixed/tars/mixed-0000000.tar
    refused 2 "--fields jpg,,cls:" shardfs ls a.tar / --fields jpg,,cls
}

@test "a sample counts as served by the first field that is shown" {
    make_tar a.tar a.jpg=i a.cls=1 a.txt=t
    mount_at mnt --source a.tar --fields txt,cls
    same "$(cat mnt/mixed/by-index/0000000/*)" 1t
    same "$(shardfs status mnt --json | jq '[.. | .samples_served? // empty] | first')" 1
}
