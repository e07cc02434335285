#!/usr/bin/env bats
# shardfs origin.
load helpers
load mix

setup() {
    common_setup
    make_tars a 700 600
    make_rows b 900
    mix=(--source a --source b --seed 4 --stop all_exhausted)
}

@test "origin agrees with origin/, for ranges, steps, ranks and checkpoints" {
    shardfs cat mixed/origin/0000001.tsv "${mix[@]}" >table
    same "$(shardfs origin --at '1007, 1000-1002,1999' "${mix[@]}" | cut -f 1-5)" \
        "$(for line in 1 9 2 3 4 1001; do sed -n ${line}p table; done)"
    same "$(shardfs origin --at 21-22 --batch 50 "${mix[@]}" | cut -f 1-5)" "$(sed -n '1p;52,151p' table)"
    same "$(shardfs origin --at 0-9 --rank 2-of-3 "${mix[@]}" | cut -f 1-5)" \
        "$(shardfs cat mixed/rank/2-of-3/origin/0000000.tsv "${mix[@]}" | sed -n 1,11p)"
    shardfs cat mixed/state/1000.json "${mix[@]}" >state.json
    same "$(shardfs origin --at 0-999 --resume state.json | cut -f 2-5)" "$(cut -f 2-5 table)"
}

@test "origin names the file that holds the sample, and names stay text" {
    make_tar $'odd\t"dir/0.tar' $'a\tb"c.txt=x'
    same "$(shardfs origin --at 0 --source odd* | tail -n 1)" \
        "$(printf '0\t0\t0\t0\t%s\t%s\t%s' 'a\tb"c' "$PWD"'/odd\t"dir/0.tar' "$PWD"'/odd\t"dir#train')"
    same "$(shardfs origin --at 0 --source odd* --json | jq -r '.samples[0].key')" $'a\tb"c'
    same "$(shardfs origin a --source train --at 705 --json | jq -c .)" \
        "$(jq -nc --arg a "$PWD/a" '{version: 1, samples: [{position: 705, source: 0, shard: 1, example: 5,
            key: "k5", file: "\($a)/1.tar", dataset: "\($a)#train"}]}')"
}

@test "origin still names a shard that has gone, and fails" {
    add_manifest a tar 700 600
    rm a/1.tar
    run -1 --separate-stderr shardfs origin --source a --at 699-700 --json
    same "$(jq -c '[.samples[] | .key, .file]' <<<"$output")" "[\"k699\",\"$PWD/a/0.tar\",null,\"$PWD/a/1.tar\"]"
    # shellcheck disable=SC2154 # bats sets it
    contains "$stderr" "1.tar" missing "1 key could not be read"
}

@test "origin refuses positions that it cannot read or that do not exist" {
    for at in x 5-4 1,,2 -3 3- 1-2-3 1e3; do
        refused 2 "--at|rising range" shardfs origin --at "$at" "${mix[@]}"
    done
    refused 2 "--at 1,000|without them" shardfs origin --at 1,000 "${mix[@]}"
    refused 2 "10^10" shardfs origin --at 18446744073709551615 "${mix[@]}"
    refused 2 "10^10" shardfs origin --at 5000000000 --batch 2 "${mix[@]}"
    refused 2 "--batch 0" shardfs origin --at 1 --batch 0 "${mix[@]}"
    refused 2 "--rank 3-of-3" shardfs origin --at 1 --rank 3-of-3 "${mix[@]}"
    refused 2 "--at" shardfs origin "${mix[@]}"
    refused 2 "--source" shardfs origin a --at 1
    refused 1 "no position 1300|1,300 samples" shardfs origin --source a --at 0,1300
    [[ $output != *k0* ]]
}
