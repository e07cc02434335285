#!/usr/bin/env bats
# Which shards of a directory are held out or left over.
load helpers

# rows FILE...: each has two rows that name it.
rows() {
    local path
    for path in "$@"; do
        mkdir -p "$(dirname "$path")"
        printf '{"from":"%s","n":%d}\n' "$path" 0 "$path" 1 >"$path"
    done
}

# splits DATASET: "split:file,file" for each split, with any messages in ./said.
splits() {
    shardfs cat "$1" info.json 2>said |
        jq -r '[.splits[] | "\(.name):\(.filenames | join(","))"] | sort | join(" ")'
}

@test "valid, dev, eval, evaluation, testing and training name splits" {
    rows d/{training,valid,Dev,eval,evaluation,testing}-0.jsonl d/training_data/dev.jsonl d/dev/test.jsonl
    same "$(splits d)" "test:dev/test.jsonl,eval-0.jsonl,evaluation-0.jsonl,testing-0.jsonl \
train:training-0.jsonl validation:Dev-0.jsonl,training_data/dev.jsonl,valid-0.jsonl"
    same "$(<said)" ""
}

@test "where no train would be left, they stay in train with a warning" {
    rows d/{dev,eval,test}.jsonl
    same "$(splits d)" "test:test.jsonl train:dev.jsonl,eval.jsonl"
    contains "$(<said)" "dev.jsonl: named like held-out data, but read as train"
    rm d/{dev,eval}.jsonl
    same "$(splits d) $(<said)" "test:test.jsonl "
}

@test "what may be held out or left over does not join train in silence" {
    for odd in holdout-0 train-dev backup/train-0 calibration; do
        rows "$odd.d/train-0.jsonl" "$odd.d/$odd.jsonl"
        splits "$odd.d"
        contains "$(<said)" "$odd.jsonl: " "train"
    done
    rows d/{train,val}-{0,1}.jsonl
    splits 'd/*.jsonl'
    contains "$(<said)" "val-0.jsonl: named like held-out or leftover data" "2 such shards"
    same "$(splits 'd/val-*.jsonl') $(<said)" "train:val-0.jsonl,val-1.jsonl "
}

@test "nor do words that are run together, or shards in a manifest with no splits" {
    for pair in trainImages:testImages a:validset a:minival a:hold_out a:DevSet trainA:B val:holdout; do
        rows "$pair/${pair%:*}.jsonl" "$pair/${pair#*:}.jsonl"
        splits "./$pair"
        contains "$(<said)" "/${pair#*:}.jsonl: " train
    done
    rows plain/{latest,festival,devices,testament,medieval}.jsonl
    splits plain
    same "$(<said)" ""
    rows d/{train,val}.jsonl
    for text in '{"train.jsonl": 2, "val.jsonl": 2}' '["train.jsonl", "val.jsonl"]'; do
        echo "$text" >d/sizes.json
        splits d
        contains "$(<said)" "val.jsonl: named like held-out"
    done
    echo '{"splits": {"train": {"filenames": ["train.jsonl", "val.jsonl"]}}}' >d/sizes.json
    same "$(splits d)$(<said)" "train:train.jsonl,val.jsonl"
}

@test "copies, gaps and a split of one row are not passed over in silence" {
    for copy in "a (1).jsonl" a.ndjson; do
        rm -rf d
        rows d/a.jsonl "d/$copy"
        splits d
        contains "$(<said)" "named like copies" "$copy"
    done
    rows numbered/{"a (1)","a (2)",b.0,b.1}.jsonl
    splits numbered
    same "$(<said)" ""
    rows gap/a-0000{0,2}-of-00003.jsonl
    splits gap
    contains "$(<said)" "a-00001-of-00003.jsonl: not there"
    rows small/train.json
    echo '{"n": 0}' | tee small/dev.json >small/eval_results.json
    same "$(splits small)" "train:train.json"
    contains "$(<said)" "dev.json: it has one line"
    run -1 grep eval_results said
}

@test "directories that start with _ hold no shards, unless they are partitions or hold all" {
    rows d/_temporary/0/a.jsonl
    same "$(splits d)" "train:_temporary/0/a.jsonl"
    contains "$(<said)" "there are no other shards"
    rows d/_b.jsonl d/_id=1/c.jsonl
    same "$(splits d)" "train:_b.jsonl,_id=1/c.jsonl"
    contains "$(<said)" "_temporary/0/a.jsonl: left out"
}

@test "Energon's split.yaml decides" {
    for n in 0 1 2 3 4; do make_shard d/parts/train-$n.tar $n 1; done
    mkdir d/.nv-meta
    echo '{"parts/train-0.tar": 1}' >d/sizes.json
    printf '%s\r\n' 'exclude: [parts/train-1.tar, parts/train-0.tar/s00000]' 'split_parts:' '  test: []' \
        '  train:' '  - parts/train-{0..2}.tar' '  val: [parts/train-3.tar]' >d/.nv-meta/split.yaml
    same "$(splits d)" "train:parts/train-0.tar,parts/train-2.tar val:parts/train-3.tar"
    contains "$(<said)" "no split lists parts/train-4.tar" "excludes 1 single sample"
    rm d/sizes.json
    make_shard d/validation.tar 0 1
    for dataset in . 'd/*.tar'; do
        splits "$dataset"
        contains "$(<said)" "split.yaml: not followed"
    done
    same "$(splits 'd#validation')" "validation:validation.tar"
    contains "$(<said)" "no split validation"
    echo 'split_parts: {train: [a.tar}' >d/.nv-meta/split.yaml
    refused 1 "split.yaml: line 1: not YAML" shardfs ls d /
    rm d/.nv-meta/split.yaml
    echo '{"split_parts": {"val": ["parts/train-4.tar"]}}' >d/.nv-meta/split.json
    same "$(splits d)" "val:parts/train-4.tar"
}

@test "the single samples that Energon excludes go with --exclude" {
    make_tar d/a/0.tar x/1.txt=a x/2.txt=b x/3.txt=c
    make_tar d/b/0.tar x/1.txt=d x/2.txt=e
    mkdir d/.nv-meta
    printf '%s\n' 'exclude: ["a/0.tar/x/{1..2}", b/0.tar/x/9]' 'split_parts: {train: [a/0.tar, b/0.tar]}' \
        >d/.nv-meta/split.yaml
    same "$(shardfs cat d labels/train/samples.tsv --exclude d/.nv-meta/split.yaml 2>said | cut -f 2,3 | xargs)" \
        "shard key 0 x/3 1 x/1 1 x/2"
    contains "$(<said)" "1 of its 3 entries matches no sample (first: item 3)"
}

@test "a checkpoint from 0.1 goes on with the shards that train had then, and so does the next" {
    rows d/{dev-0,train-0,_temporary/train-1}.jsonl
    sed "s|/data/|$PWD/|" "$DATA/checkpoint-v1-dev-in-train.json" >old.json
    from() {
        shardfs cat mixed/jsonl/mixed-0000000.jsonl "$@" 2>said | jq -r .from | uniq | xargs
    }
    same "$(from --source 'd#train')" d/train-0.jsonl
    same "$(from --resume old.json)" "d/_temporary/train-1.jsonl d/dev-0.jsonl d/train-0.jsonl"
    contains "$(<said)" "rules of shardfs 0.1"
    shardfs cat mixed/state/1.json --resume old.json >next.json
    same "$(from --resume next.json)" "d/dev-0.jsonl d/train-0.jsonl"
}

@test "shards that a directory's manifest omits get a warning" {
    make_shard d/a-0.tar 0 1
    make_shard d/b-0.tar 1 1
    rows d/notes.jsonl
    echo '{"splits": {"train": {"filenames": ["a-0.tar"]}, "val": {"filenames": ["b-0.tar"]}}}' >d/_info.json
    same "$(splits 'd#train')" train:a-0.tar
    same "$(<said)" ""
    make_shard d/a-1.tar 2 1
    make_shard d/a-2.tar 3 1
    same "$(splits d)" "train:a-0.tar val:b-0.tar"
    contains "$(<said)" "d/a-1.tar: left out, as _info.json does not list it (2 such shards)"
    same "$(splits d/_info.json)" "train:a-0.tar val:b-0.tar"
    same "$(<said)" ""
}

@test "a CSV file that is named as a split gets a warning among tables, but not among tars" {
    rows d/train.jsonl
    printf 'id,text\n1,a\n' | tee d/Test.CSV >d/authors.csv
    same "$(splits d)" train:train.jsonl
    contains "$(<said)" "d/Test.CSV: named like a split, but left out (1 such file)"
    rm d/train.jsonl
    make_shard d/train.tar 0 1
    same "$(splits d)" train:train.tar
    same "$(<said)" ""
}
