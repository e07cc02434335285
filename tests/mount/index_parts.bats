#!/usr/bin/env bats
# shardfs index --part and --write-manifest.
# shellcheck disable=SC2154 # serve() sets $url
load helpers
load mix
load server

indexed_in() {
    names "$1" | sed -E 's/\.[0-9a-f]{16}\.v[0-9]+\.index//g'
}

lengths_in() {
    jq -c '.splits | map_values(.shard_lengths)' "$1"
}

@test "parts are balanced, disjoint and complete, also where sources overlap" {
    make_tars data 1 2 3 4 5
    make_rows rows 6 7 8
    for part in 0 1 2; do
        shardfs index data --source rows --source 'data/{3,4}.tar' --part $part-of-3 --index-dir part$part
    done
    same "$(indexed_in part0), $(indexed_in part1), $(indexed_in part2)" \
        "0.tar 1.jsonl 3.tar, 1.tar 2.jsonl 4.tar, 0.jsonl 2.tar"
    contains "$(shardfs index data --part 5-of-6)" "0 shards"
    for part in 3-of-3 1/3 0-of-0 -1-of-3 -of-3; do
        refused 2 "--part $part|from 0 to W - 1" shardfs index data --part "$part"
    done
    refused 2 "leading zeros" shardfs index data --part 01-of-03
    refused 2 "--write-manifest -|stdout" shardfs index data --write-manifest -
    refused 2 "--write-manifest|--part" shardfs index data --part 0-of-2 --write-manifest m.json
}

@test "a manifest takes lengths from published indexes, and publishes only the others" {
    make_tars data 1500 1600 1700
    serve data
    shardfs index data --part 0-of-2 --index-dir published --cache-dir publisher
    before=$(stat -c '%i %y' published/*)
    run -0 shardfs index "$url/{0..2}.tar" --index-dir published --write-manifest m.json
    same "$output" "3 shards, 4,800 samples: 1 indexed now, 2 already indexed"
    same "$(lengths_in m.json)" '{"train":[1500,1600,1700]}'
    same "$(stat -c '%i %y' published/[02].*)" "$before"
    same "$(indexed_in published)" "0.tar 1.tar 2.tar"
    fetched=$(awk '$2 ~ /[02].tar/ { bytes += $5 } END { print bytes }' server/log)
    [ "$fetched" -lt $(($(cat data/[02].tar | wc -c) / 10)) ]
    same "$(shardfs cat m.json by-index/train/0000004/0000004799.txt)" data/2/1699
}

@test "a manifest mounts from wherever it is written, and moves with shards below it" {
    make_tars 'data/é x' 2 0 3
    make_tar data/pipe:a.tar k.txt=piped
    jq -n '{splits: {val: {filenames: ["é x/0.tar", "é x/1.tar", "é x/2.tar", "pipe"], alt_label: "kind"}}}' |
        sed "s|\"pipe\"|\"./pipe:a.tar\"|" >data/_info.json
    for file in data/_info.json data/new/m.json elsewhere/m.json m.json; do
        shardfs index data --write-manifest $file
        same "$(jq -c '.splits.val | [.shard_lengths, .num_samples, .alt_label]' $file)" '[[2,0,3,1],6,"kind"]'
        same "$(cd / && shardfs cat "$OLDPWD/$file" by-index/val/0000000/0000000005.txt)" piped
    done
    mv data moved
    same "$(shardfs cat moved by-index/val/0000000/0000000004.txt)" 'data/é x/2/2'
}

@test "the manifest of a mix has a split for each source, and gives the same stream" {
    make_rows a 30 20
    make_rows b 40
    shardfs index --source a --source b --source a --write-manifest m.json
    same "$(lengths_in m.json)" '{"source-0":[30,20],"source-1":[40],"source-2":[30,20]}'
    same "$(shardfs cat m.json mixed/jsonl/mixed-0000000.jsonl --seed 3)" \
        "$(shardfs cat mixed/jsonl/mixed-0000000.jsonl --source a --source b --source a --seed 3)"
    make_rows c 5
    shardfs index m.json --source c --source source-1 --write-manifest m.json
    same "$(jq -c '.splits | keys_unsorted' m.json)" '["source-0","source-1","source-2","source-0+"]'
}

@test "a manifest replaces nothing but a manifest of the same splits" {
    make_tars data 2 3
    cp data/0.tar data/odd
    ln -s data link
    echo '{"splits": {"train": {"filenames": ["0.tar", "odd"]}, "val": {"filenames": ["1.tar"]}}}' >data/_info.json
    echo '{"data": []}' >resume.json
    mkfifo pipe
    before=$(cksum data/* resume.json)
    refused 1 "one of the shards" shardfs index data --write-manifest data/odd
    refused 1 "name of a shard" shardfs index data --write-manifest link/0.tar
    refused 1 "link/odd|not a manifest" shardfs index data --write-manifest link/odd
    refused 1 "resume.json|not a manifest" shardfs index data --write-manifest resume.json
    refused 1 "not a regular file" shardfs index data --write-manifest pipe
    refused 1 '"val" would be lost' shardfs index 'data#train' --write-manifest data/_info.json
    same "$(cksum data/* resume.json)" "$before"
    [ ! -e cache/indexes ]
    touch empty
    shardfs index data --write-manifest empty
    same "$(lengths_in empty)" '{"train":[2,2],"val":[3]}'
}

@test "a manifest holds no secret, and none is written that would not mount" {
    make_tars data 2 3
    serve data
    secret=${url/:\/\//://me:hunter2@}
    run -0 shardfs index "$secret/{0,1}.tar" --write-manifest m.json
    contains "$output" "leaves out the user and password" --shard-dir
    same "$(jq -c .splits.train.filenames m.json)" "[\"$url/0.tar\",\"$url/1.tar\"]"
    run -1 grep hunter2 m.json - <<<"$output"
    echo '["0.tar", "1.tar"]' >list.json
    run -0 shardfs index list.json --shard-dir "$url?key=hunter2" --write-manifest token.json
    same "$(grep -c "leaves out .* the query" <<<"$output")" 1
    same "$(jq -c .splits.train.filenames token.json)" "$(jq -c .splits.train.filenames m.json)"
    run -1 grep hunter2 token.json - <<<"$output"
    refused 1 "$url/0.tar|query" shardfs index "$url/0.tar?a::$url/1.tar?b" --write-manifest n.json
    refused 1 "$url/0.tar|query" shardfs index "$url/0.tar?key=hunter2" --write-manifest n.json
    [[ $output != *hunter2* ]]
    refused 1 "would not mount|local file" shardfs index data --write-manifest "$url/n.json"
    cp data/0.tar data/$'\xff'.tar
    refused 1 "not UTF-8" shardfs index data --write-manifest n.json
    [ ! -e n.json ]
}

@test "a damaged shard's length is never recorded" {
    make_tars data 20 30 40 50
    add_manifest data tar 20 30 41 50
    truncate -s 8192 data/1.tar
    refused 1 "1.tar|2.tar|no manifest is written" shardfs index data --write-manifest m.json
    serve data
    rules only=3.tar status=403
    refused 1 "1 shard could not be read" shardfs index "$url/_info.json" --write-manifest m.json --skip-bad-shards
    [ ! -e m.json ]
    run -0 shardfs index data --write-manifest m.json --skip-bad-shards
    contains "$output" "1.tar: it is not whole" "2.tar: it is not whole"
    same "$(jq -c '.splits.train | [.filenames, .shard_lengths]' m.json)" '[["data/0.tar","data/3.tar"],[20,50]]'
}
