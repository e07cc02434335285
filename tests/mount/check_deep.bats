#!/usr/bin/env bats
# shardfs check --deep: each fault in members' content, planted in a clean dataset.

load helpers
load check

@test "every format that is decoded passes whole, and fails cut" {
    local format
    for format in png webp; do
        picture $format "src/train-0/k00.extra.$format"
    done
    picture progressive src/train-0/k01.jpg
    pack
    always_finds 0 --strict </dev/null
    truncate -s -30 src/train-0/k00.extra.* src/train-0/k01.jpg src/train-2/k33.jpg
    pack
    deep_finds 1 <<END
bad_image train-0.tar 0 by-shard/train/0000/k00.extra.png
bad_image train-0.tar 0 by-shard/train/0000/k00.extra.webp
bad_image train-0.tar 1 by-shard/train/0000/k01.jpg
bad_image train-2.tar 9 by-shard/train/0002/k33.jpg
END
    said "the JPEG image is truncated"
}

@test "a JPEG that lost its middle, and an error page saved as one" {
    { head -c 900 src/train-1/k12.jpg && tail -c 100 src/train-1/k12.jpg; } >spliced
    mv spliced src/train-1/k12.jpg
    echo '<!DOCTYPE html><title>404</title>' >src/val-0/k40.jpg
    pack
    deep_finds 1 <<END
bad_image train-1.tar 0 by-shard/train/0001/k12.jpg
bad_image val-0.tar 4 by-shard/validation/0000/k40.jpg
END
    said "it holds HTML"
}

@test "an empty image is an error once it is decoded" {
    : >src/train-0/k04.jpg
    pack
    finds 1 --deep <<END
bad_image train-0.tar 4 by-shard/train/0000/k04.jpg
empty_member train-0.tar 4 by-shard/train/0000/k04.jpg
END
}

@test "JSON that does not parse" {
    echo '{"label": 0' >src/train-0/k09.json
    printf '{"label": 1, "caption": "caf\xe9"}' >src/train-1/k22.json
    echo '{"label": 2, "score": NaN}' >src/train-2/k29.json
    pack
    deep_finds 1 <<END
bad_json train-0.tar 9 by-shard/train/0000/k09.json
bad_json train-1.tar 10 by-shard/train/0001/k22.json
END
}

@test "a row that does not parse" {
    rm data/*
    seq -f '{"n": %g}' 20000 | sed '17000s/}/,/' >data/a.jsonl
    seq -f '{"n": %g}' 10 >data/b.jsonl
    deep_finds 1 <<<"bad_json a.jsonl 16999 by-shard/train/0000/0000016999.json"
}

@test "content that is not what its extension says" {
    picture png src/train-0/k02.jpg
    cp "$DATA/conv/other-images/gif-plain.jpg" src/train-0/k03.jpg
    printf 'caf\xe9' >src/train-1/k12.txt
    echo text >src/train-1/k13.npy
    pack
    deep_finds 0 <<END
wrong_content train-0.tar 2 by-shard/train/0000/k02.jpg
wrong_content train-0.tar 3 by-shard/train/0000/k03.jpg
wrong_content train-1.tar 0 by-shard/train/0001/k12.txt
wrong_content train-1.tar 1 by-shard/train/0001/k13.npy
END
    said "it holds PNG, not JPEG" "it holds GIF, not JPEG"
    not_checked "npy in train"
}

@test "GIF, BMP and TIFF are decoded under any image's name" {
    head -c 90 "$DATA/conv/other-images/gif-plain.jpg" >src/train-0/k02.jpg
    head -c 200 "$DATA/conv/other-images/bmp-RGB.jpg" >src/train-0/k03.jpg
    head -c 200 "$DATA/conv/other-images/tiff-RGB.jpg" >src/train-0/k04.mask.tif
    cp "$DATA/conv/other-images/tiff-RGB.jpg" src/train-0/k05.mask.tif
    pack
    deep_finds 1 <<END
bad_image train-0.tar 2 by-shard/train/0000/k02.jpg
bad_image train-0.tar 3 by-shard/train/0000/k03.jpg
bad_image train-0.tar 4 by-shard/train/0000/k04.mask.tif
END
    said "GIF image is truncated" "BMP image is truncated" "TIFF image is truncated"
}

@test "a CMYK image" {
    picture cmyk src/train-2/k24.jpg
    pack
    deep_finds 0 <<<"cmyk_image train-2.tar 0 by-shard/train/0002/k24.jpg"
}

@test "a cls that differs from the JSON's label" {
    echo '{"label": 2}' >src/train-1/k18.json
    echo '{"label": 1.0, "class": 0}' >src/train-1/k19.json
    echo '{"label": "fox"}' >src/train-1/k20.json
    pack
    deep_finds 0 <<<"label_mismatch train-1.tar 6 by-shard/train/0001/k18.cls"
    said "cls is 0, but the JSON's label is 2"
}

@test "identical images within and across splits, but not identical masks" {
    cp src/train-0/k03.jpg src/train-2/k30.jpg
    cp src/train-1/k16.jpg src/val-0/k46.jpg
    picture png src/train-0/k00.mask.png
    cp src/train-0/k00.mask.png src/train-0/k01.mask.png
    pack
    deep_finds 0 <<END
repeated_image train-2.tar 6 by-shard/train/0002/k30.jpg
shared_image val-0.tar 10 by-shard/validation/0000/k46.jpg
END
    same "$(jq -r '.findings[].same_as.path' found.json | xargs)" \
        "by-shard/train/0000/k03.jpg by-shard/train/0001/k16.jpg"
}

@test "an image past the limit on pixels is told, not decoded" {
    local frame
    frame=$(grep -obUaP '\xff\xc0' src/train-0/k06.jpg | head -1 | cut -d: -f1)
    overwrite src/train-0/k06.jpg $((frame + 5)) '\x7f\x00\x7f\x00'
    pack
    deep_finds 0 <<<"unchecked_member train-0.tar 6 by-shard/train/0000/k06.jpg"
}

@test "members in no sample are not taken for images" {
    echo "resource fork" >src/train-0/._k00.jpg
    echo "about" >src/train-0/README
    pack
    always_finds 0 --strict </dev/null
}

@test "every sample of a long shard is decoded once" {
    rm data/* src/train-0/*
    local n
    for n in {100..299}; do echo broken >"src/train-0/$n.jpg"; done
    tar -cf data/long.tar --sort=name -C src/train-0 .
    run -1 shardfs check data --deep --json
    same "$(jq -c '[.findings[].sample]' <<<"$output")" "$(jq -nc '[range(200)]')"
}

@test "a header that rotted behind a cached index" {
    head -c 200000 /dev/zero | tee src/train-1/k12.bin >src/train-1/k23.bin
    pack
    finds 0 </dev/null
    touch -r data/train-1.tar stamp
    overwrite data/train-1.tar "$(header_of train-1 k17.cls)" rot
    touch -r stamp data/train-1.tar
    finds 1 --deep <<<"corrupt_shard train-1.tar null by-shard/train/0001"
}
