# Shared by the tests of compressed, published and remote shards.

# make_photos FILE FIRST COUNT BYTES: samples pNNNNN with cls, json, and a jpg of about BYTES.
make_photos() {
    local files
    files=$(mktemp -d -p "$BATS_RUN_TMPDIR")
    awk -v first="$2" -v count="$3" -v bytes="$4" -v files="$files" 'BEGIN {
        for (n = first; n < first + count; n++) {
            stem = sprintf("%s/p%05d", files, n)
            srand(n)
            printf "%d", n % 3 >(stem ".cls")
            printf "{\"kind\": %d}", n % 2 >(stem ".json")
            for (left = bytes + n; left > 0; left -= 6)
                printf "%06x", rand() * 16777216 >(stem ".jpg")
            close(stem ".cls"); close(stem ".json"); close(stem ".jpg")
        }
    }'
    mkdir -p "$(dirname "$1")"
    # Fixed times make the same bytes in every run.
    local times=atime:=1700000000.5,ctime:=1700000000.5
    (cd "$files" && tar c --format=pax --mtime=@1700000000 --pax-option=$times -- *) >"$1"
    rm -r "$files"
}

# make_lines FILE COUNT: JSONL rows that name their file and number.
make_lines() {
    mkdir -p "$(dirname "$1")"
    awk -v count="$2" -v name="${1##*/}" 'BEGIN {
        for (srand(count); n < count; n++)
            printf "{\"id\": \"%s/%d\", \"text\": \"%06x%*s\"}\n", name, n, rand() * 2^24, n % 90, ""
    }' >"$1"
}

# make_dataset DIR: a manifest with the splits train (3 tars of 40 samples) and rows (2 JSONL).
make_dataset() {
    local shard
    for shard in 0 1 2; do
        make_photos "$1/train-$shard.tar" $((shard * 40)) 40 60000
    done
    make_lines "$1/rows-0.jsonl" 1500
    make_lines "$1/rows-1.jsonl" 700
    jq -n '{name: "demo", splits: {
        train: {filenames: [range(3) | "train-\(.).tar"], shard_lengths: [40, 40, 40]},
        rows: {filenames: [range(2) | "rows-\(.).jsonl"], shard_lengths: [1500, 700]}}}' \
        >"$1/_info.json"
}

# pack_dataset FROM TO COMMAND: the same names, with each shard put through COMMAND.
pack_dataset() {
    local shard
    mkdir -p "$2"
    cp "$1/_info.json" "$2"
    for shard in "$1"/*.tar "$1"/*.jsonl; do
        sh -c "$3" <"$shard" >"$2/${shard##*/}"
    done
}

# same_trees DIR DIR: in all views of make_dataset's data.
same_trees() {
    local view
    for view in by-shard by-index by-class/train labels/train; do
        diff -r "$1/$view" "$2/$view"
    done
    same "$(find "$2/by-index" -type f | wc -l)" $((120 * 3 + 2200))
}

# overwrite FILE OFFSET TEXT: in place.
overwrite() {
    printf %s "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of FILE TEXT: where it first stands.
offset_of() {
    grep -aobF -m 1 -- "$2" "$1" | head -n 1 | cut -d : -f 1
}

between() {
    (($1 >= $2 && $1 <= $3)) && return
    echo "$1 is not from $2 to $3" >&2
    return 1
}
