#!/usr/bin/env bats
# The layouts of Hugging Face datasets, and "**". tests/loaders compares them with `datasets`.
load helpers
load mix

shards() {
    shardfs cat "$@" info.json 2>warnings |
        jq -r '[.splits[] | "\(.name):\(.filenames | join(","))"] | join(" ")'
}

rows_at() {
    local path
    for path in "$@"; do
        mkdir -p "$(dirname "$path")"
        echo "{\"id\": \"$path\"}" >"$path"
    done
}

# card CONFIG...: writes d/README.md. Each config is in YAML's short form, without its braces.
card() {
    { printf -- '---\nconfigs:\n' && printf -- '- {%s}\n' "$@" && printf -- '---\n# Title\n'; } >d/README.md
}

@test "a README's configs: the default, a named one, all together, and none" {
    rows_at d/en/{a,b}.jsonl d/fr/{a,b}.jsonl
    en='config_name: en, data_files: [{split: train, path: en/a*}, {split: dev, path: en/b.jsonl}]'
    card "$en" 'config_name: fr, data_dir: fr, default: true'
    same "$(shards d)$(cat warnings)" "train:fr/a.jsonl,fr/b.jsonl"
    same "$(shards 'd#en/')" "train:en/a.jsonl dev:en/b.jsonl"
    same "$(shards 'd/#en/dev')" "dev:en/b.jsonl"
    same "$(shards 'd#/')" "train:en/a.jsonl,en/b.jsonl,fr/a.jsonl,fr/b.jsonl"
    refused 1 'README.md|no config "de"|en, fr' shardfs ls 'd#de/' /
    refused 1 'no split "test"|train, dev' shardfs ls 'd#en/test' /

    card 'config_name: fr, data_dir: fr' "$en" 'config_name: a, data_files: "*/a.jsonl"'
    same "$(shards d)" "train:en/a.jsonl,fr/a.jsonl,fr/b.jsonl dev:en/b.jsonl"
    contains "$(cat warnings)" "no config is the default" "fr, en, a"
    sed -i '1a dataset_info: {config_name: a}' d/README.md
    same "$(shards d)$(cat warnings)" "train:en/a.jsonl,fr/a.jsonl"
}

@test "a README as Windows saves it gives the same, and a manifest comes before it" {
    rows_at d/{a,b}.jsonl
    card 'config_name: x, data_files: b.jsonl'
    sed 's/$/\r/' d/README.md | iconv -t UTF-16 >saved
    mv saved d/README.md
    same "$(shards d)" "train:b.jsonl"
    echo '{"a.jsonl": 1}' >d/sizes.json
    same "$(shards d) $(shards 'd#x/')" "train:a.jsonl train:b.jsonl"
}

@test "a README of no use is an error for a named config, and else a warning" {
    rows_at d/a.jsonl
    while IFS='|' read -r config cause; do
        card 'config_name: x, default: true, data_files: b.jsonl' "$config"
        refused 1 "README.md|$cause" shardfs ls 'd#x/' /
        same "$(shards d)" "train:a.jsonl"
        contains "$(cat warnings)" "$cause" "found by their names"
    done <<END
config_name: [|line 4: not YAML
data_dir: a|line 4: each item of configs needs
config_name: default|both x and default
config_name: y, data_files: [{split: a}]|needs a \`split\` and a \`path\`
config_name: y, data_files: [{split: a/b, path: c}]|must suit a directory
config_name: y, data_files: [{split: a, path: b}, {split: a, path: c}]|listed twice
config_name: y, z: $(printf '[%.0s' {1..200})|nested deeper
config_name: y, z: &ring {<<: *ring}, <<: *ring|none of the shards
END
}

@test "numbered shards have any split name, and those that are absent are missing" {
    rows_at d/data/{train_sft,dev}-0000{0,1}-of-00002.jsonl d/data/one-0000{1,2}-of-00002-9f.jsonl
    same "$(shards d | sed 's/:[^ ]*//g')$(cat warnings)" "dev one train_sft"
    shardfs check d
    for number in 0 1; do
        mv "d/data/dev-0000$number-of-00002.jsonl" aside
        refused 1 "dev-0000$number-of-00002.jsonl|missing" shardfs check d
        shardfs check 'd#/'
        card 'config_name: x, data_files: data/dev-*'
        refused 1 "dev-0000$number-of-00002.jsonl|missing" shardfs check d
        card "config_name: x, data_files: 'data/dev-0000$((1 - number))-*'"
        shardfs check d
        rm d/README.md
        mv aside "d/data/dev-0000$number-of-00002.jsonl"
    done
}

@test "what a directory gave before its layout was read still works" {
    rows_at d/part-{2,10}.jsonl
    card 'config_name: default, data_files: "*.jsonl"'
    same "$(shards d)" "train:part-2.jsonl,part-10.jsonl"
    contains "$(cat warnings)" "#default/"
    same "$(shards 'd#default/')" "train:part-10.jsonl,part-2.jsonl"
    card 'config_name: default, data_files: [{split: all, path: part-2*}]'
    same "$(shards 'd#train')" "train:part-2.jsonl,part-10.jsonl"
    rows_at 'd#1/a.jsonl' e/data/train-00000-of-00001.jsonl e/more.jsonl
    same "$(shards 'd#1/*.jsonl') $(shards 'd#1/')" "train:a.jsonl train:a.jsonl"
    same "$(shards e)" "train:data/train-00000-of-00001.jsonl,more.jsonl"
    contains "$(cat warnings)" "more.jsonl" "leaves it out"
}

@test "a checkpoint of version 1 keeps its shards, and so does the next that is saved" {
    make_rows a 10 10
    make_rows b 10
    sed "s|/data/|$PWD/|" "$BATS_TEST_DIRNAME/../data/checkpoint-v1.json" >saved.json
    mount_at before --resume saved.json
    printf -- '---\nconfigs:\n- {config_name: x, data_files: [1.jsonl]}\n---\n' >a/README.md
    mount_at after --resume saved.json
    same "$(stream after/mixed)" "$(stream before/mixed)"
    cp after/mixed/state/0.json next.json
    same "$(jq -r '.shardfs.sources[0].dataset' next.json)" "$PWD/a#@0.1/train"
    mount_at again --resume next.json
    same "$(stream again/mixed)" "$(stream before/mixed)"
    [ "$(stream again/mixed | wc -l)" -gt 20 ]
}

@test "** stands for any number of directories, but not for hidden ones or a ring of links" {
    rows_at d/0.jsonl d/a/1.jsonl d/a/a/2.jsonl d/.b/3.jsonl
    ln -s .. d/a/up
    same "$(shards 'd/**/*.jsonl')" "train:0.jsonl,a/1.jsonl,a/a/2.jsonl"
    same "$(shards 'd/**')" "train:0.jsonl,a/1.jsonl,a/a/2.jsonl"
    rm d/a/up
    same "$(shards 'd/**/a/**/*.jsonl')" "train:1.jsonl,a/2.jsonl"
    refused 1 "no file matches" shardfs ls 'd/**/3.jsonl' /
}
