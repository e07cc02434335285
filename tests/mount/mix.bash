# Shared by the tests of mixed/.

# make_rows DIR LENGTH...: JSONL shards 0.jsonl, 1.jsonl, ..., whose rows name their place.
make_rows() {
    local directory=$1 shard=0 length
    shift
    mkdir -p "$directory"
    for length in "$@"; do
        awk -v n="$length" -v at="$directory/$shard" \
            'BEGIN { for (i = 0; i < n; i++) printf "{\"id\": \"%s/%d\"}\n", at, i }' \
            >"$directory/$shard.jsonl"
        shard=$((shard + 1))
    done
}

# make_tars DIR LENGTH...: likewise tars, whose samples have the fields txt and cls.
make_tars() {
    local directory=$1 shard=0 length members
    shift
    for length in "$@"; do
        mapfile -t members < <(awk -v n="$length" -v at="$directory/$shard" 'BEGIN {
            for (i = 0; i < n; i++) printf "k%d.txt=%s/%d\nk%d.cls=%d\n", i, at, i, i, i % 7 }')
        make_tar "$directory/$shard.tar" "${members[@]}"
        shard=$((shard + 1))
    done
}

# add_manifest DIR EXTENSION LENGTH...
add_manifest() {
    local directory=$1 extension=$2
    shift 2
    jq -n --arg extension "$extension" '$ARGS.positional as $lengths | {splits: {train: {
        filenames: [$lengths | keys[] | "\(.).\($extension)"], shard_lengths: $lengths}}}' \
        --jsonargs "$@" >"$directory/_info.json"
}

# write_resume FILE PROBABILITIES SHARD:EXAMPLE...
write_resume() {
    local file=$1 probabilities=$2
    shift 2
    jq -n --argjson p "[$probabilities]" '{data: [$ARGS.positional[] | split(":") | map(tonumber) |
        {data: {shard_idx: .[0], shard_example_idx: .[1]} | tojson}], rng_state: 1,
        probabilities: $p}' --args "$@" >"$file"
}

# stream DIR: the source, shard and example of every position, one a line.
stream() {
    local file
    for file in "$1"/origin/*; do
        [ "$file" = "$1/origin/*" ] || tail -n +2 "$file" || echo "cannot read $file"
    done | cut -f 2-4
}

# drawn DIR: the source of every position, as one word.
drawn() {
    stream "$1" | cut -f 1 | tr -d '\n'
}

shards_opened() {
    shardfs status "$1" --json | jq '.shards.indexes_built + .shards.indexes_loaded'
}

# exact_jq ARGUMENT... <JSON: jq, without its rounding of long integers.
exact_jq() {
    sed -E 's/(:\s*)([0-9]{16,})/\1"#\2"/g' | jq "$@" | sed -E 's/"#([0-9]+)"/\1/g'
}
