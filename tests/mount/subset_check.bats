#!/usr/bin/env bats
# What `check --json` finds, --exclude leaves out.

load helpers
load check
load mix

report() {
    run -1 --separate-stderr shardfs check "$@" --deep --json
    echo "$output" >bad.json
}

@test "without its bad samples a dataset passes, in every view and in precompute" {
    local shape=shape-3-128-128-3-8-2-0 n
    for n in {12..20}; do
        echo broken >src/train-1/k"$n".jpg
    done
    echo '{' >src/val-0/k40.json
    : >src/train-0/k03.txt # only a warning
    pack
    report data
    run -0 shardfs check data --deep --exclude bad.json --report page.html
    contains "$output" "27 samples" "11 samples" "Passed: 0 errors, 1 warning"
    run -1 grep -E 'k1[2-9]\.jpg' page.html
    mount_at mnt data --exclude bad.json --source train --shuffle all
    cat mnt/conv/$shape/{by-index,by-class}/*/*/* mnt/conv/$shape/mixed/by-index/*/* >/dev/null
    same "$(find mnt/by-{index,key,class} mnt/mixed/by-index -name '*.jpg' | wc -l)" $((3 * 38 + 27))
    same "$(cat mnt/by-shard/train/0001/k12.jpg)" broken
    run -0 shardfs precompute data --exclude bad.json --shape $shape
    contains "$output" "38 files stored"
}

@test "a report opens only its own shards, and still fits when the dataset has moved" {
    echo broken >src/train-1/k12.jpg
    pack
    report data
    mv data elsewhere
    mount_at mnt elsewhere --exclude bad.json --source train --shuffle all
    same "$(shards_opened mnt)" 1
    same "$(stream mnt/mixed | wc -l)" 35
    contains "$(cat mnt.log)" "bad.json: its shards are not where it says"
    jq . bad.json | sed 's/$/\r/' | iconv -t UTF-16 >saved.json
    shardfs check elsewhere --deep --exclude saved.json
    sed 's/"error"/"Fatal"/' bad.json >odd.json
    refused 1 "odd.json|findings[0].severity|error or warning" shardfs check elsewhere --exclude odd.json
}

@test "damaged shards keep their whole samples, and missing ones are dropped" {
    truncate -s $(($(header_of train-1 k16.jpg) + 600)) data/train-1.tar
    rm data/train-2.tar
    report data
    run -0 shardfs check data --deep --exclude bad.json
    contains "$output" "16 samples" "leaves out all of 1 shard"
    mount_at mnt data --exclude bad.json --source train --shuffle 4 --lanes 2 --epochs 1
    same "$(find mnt/by-{index,key,class}/train mnt/mixed/by-index -name '*.jpg' | wc -l)" $((4 * 16))
    same "$(find mnt/by-{index,key,class} -name DAMAGED)" ""
    same "$(wc -l <mnt/labels/train/samples.tsv)" 17
    same "$(tar -tf mnt/mixed/tars/mixed-0000000.tar | wc -l)" $((4 * 16))
}

@test "a report's errors are read though its warnings are too many to parse" {
    echo broken >src/train-1/k12.jpg
    : >src/train-0/k03.txt
    pack
    report data
    awk '/"severity":"warning"/ { for (n = 0; n < 320000; n++) print $0 "," } 1' bad.json >long.json
    same "$(shardfs cat data labels/train/samples.tsv --exclude long.json | wc -l)" 36
}

@test "a bad row is dropped from its own source, though others have the same names" {
    make_rows a 3
    make_rows b 3
    sed -i '2s/}//' a/0.jsonl
    report --source a --source b
    local mix=(--source a --source b --exclude bad.json --stop all_exhausted_without_replacement)
    shardfs check "${mix[@]}" --deep
    same "$(shardfs cat "${mix[@]}" mixed/jsonl/mixed-0000000.jsonl | jq -r .id | sort | xargs)" \
        "a/0/0 a/0/2 b/0/0 b/0/1 b/0/2"
}

@test "of two samples with one key, only the bad one goes" {
    make_tar odd/0.tar $'\xff.json={' $'\xff.json=1' b.json=2
    report odd
    mount_at mnt odd --exclude bad.json
    same "$(cat mnt/by-index/train/*/*)" 12
}

@test "a shard that two splits share is damaged once, and all its samples are checked" {
    echo broken | tee src/train-0/k0?.jpg >/dev/null
    pack
    truncate -s 5000 data/train-1.tar
    report data --holdout extra=0.5
    same "$(jq -c '.counts | [.cut_shard, .bad_image, .repeated_shard]' bad.json)" "[1,10,null]"
    shardfs check data --deep --holdout extra=0.5 --exclude bad.json
    shardfs check data --deep --exclude bad.json
}
