#!/usr/bin/env bats
# What is in a tar is in the mount: every byte, and every member.
load helpers

TOP=mnt/by-shard/train/0000
NUMBERED=mnt/by-index/train/0000000

# contents DIR: "path=bytes" for each file below it.
contents() {
    (cd "$1" && find . -type f -printf '%P\n' | sort | while read -r path; do
        printf '%s=%s ' "$path" "$(<"$path")"
    done | sed 's/ $//; s/000000000//g')
}

@test "seeded random tars equal what tar extracts, under read, pread and mmap" {
    mkdir data
    seed=0
    for writer in "tar ustar 35" "tar pax 255" "tar gnu 255" "tar oldgnu 150" "bsdtar pax 255"; do
        read -r program format longest <<<"$writer"
        for _ in 1 2; do
            "$TOOLS/random_files" files $((++seed)) "$longest"
            "$program" -cf "data/$seed.tar" --format "$format" -C files . 2>/dev/null
            rm -r files
            printf -v extracted 'expected/%04d' $((seed - 1))
            mkdir -p "$extracted"
            tar xf "data/$seed.tar" -C "$extracted" 2>/dev/null
        done
    done
    mount_at mnt data
    same "$("$TOOLS/compare_files" expected mnt/by-shard/train)" "3600 same, 0 failed"
    diff -r expected mnt/by-shard/train
}

@test "a member of over 8 GiB, and the one after it" {
    size=$((8 * 1024 ** 3 + 5))
    truncate -s "$size" big.bin
    echo after >small.txt
    for format in gnu pax; do
        # Only the headers are written, and the content is a hole with its last bytes set.
        header=$([ $format = gnu ] && echo 512 || echo 1536)
        { tar c --format "$format" big.bin || true; } | head -c "$header" >"$format.tar"
        printf 'last!' | dd of="$format.tar" bs=1 seek=$((header + size - 5)) status=none
        truncate -s %512 "$format.tar"
        tar c --format "$format" small.txt >>"$format.tar"
        mount_at mnt "$format.tar"
        same "$(stat -c %s $TOP/big.bin)" "$size"
        cmp <(tail -c 8 $TOP/big.bin) <(printf '\0\0\0last!')
        same "$(<$TOP/small.txt)" "$(tar xOf "$format.tar" small.txt)"
        unmount mnt
    done
}

@test "sparse members read as their whole content, in every format" {
    mkdir files data
    truncate -s 5M files/holes.bin files/nothing.bin
    for at in 0 1000000 3000001 5242870; do
        printf 'data here' | dd of=files/holes.bin bs=1 seek=$at conv=notrunc status=none
    done
    echo next >files/next.txt
    tar cSf data/0.tar --format gnu -C files holes.bin nothing.bin next.txt
    for version in 0.0 0.1 1.0; do
        tar cSf "data/1-$version.tar" --format pax --sparse-version $version -C files holes.bin nothing.bin next.txt
    done
    bsdtar -cf data/2.tar -C files holes.bin nothing.bin next.txt
    (($(cat data/* | wc -c) < 1000000))
    mount_at mnt data
    for shard in 0 1 2 3 4; do
        "$TOOLS/compare_files" files "mnt/by-shard/train/000$shard"
    done
}

@test "a key ends at the first dot of the last component, and members need not be adjacent" {
    make_tar a.tar ./22.0/1.seg.png=a b.JPG=b 22.0/1.cls=c ._b.JPG=apple README=plain \
        __meta__/x.json=meta b.jpg=d
    mount_at mnt a.tar
    same "$(contents $NUMBERED)" "0.cls=c 0.seg.png=a 1.JPG=b 1.jpg=d"
    same "$(contents $TOP)" \
        "._b.JPG=apple 22.0/1.cls=c 22.0/1.seg.png=a README=plain __meta__/x.json=meta b.JPG=b b.jpg=d"
}

@test "a repeated name starts a new sample, and every version stays" {
    make_tar a.tar k.jpg=1 k.cls=x k.jpg=2 k.cls=y k.jpg=3 NOTES=old NOTES=new d=file d/e.txt=below
    mount_at mnt a.tar
    same "$(contents $NUMBERED)" "0.cls=x 0.jpg=1 1.cls=y 1.jpg=2 2.jpg=3 3.txt=below"
    same "$(contents $TOP)" "NOTES=new NOTES~1=old d/e.txt=below d~1=file k.cls=y k.jpg=3 k~1.cls=x k~1.jpg=1 k~2.jpg=2"
}

@test "a name too long for a directory is cut and marked, and none leads out of its shard" {
    long=$(printf 'n%.0s' {1..300})
    make_tar a.tar "${long}a.jpg=1" "${long}b.jpg=2" /etc/x.txt=3 ../../y.txt=4 "k.$long=5"
    mount_at mnt a.tar
    same "$(<"$TOP/${long:0:249}~0.jpg") $(<"$TOP/${long:0:249}~1.jpg")" "1 2"
    same "$(<$TOP/etc/x.txt) $(<$TOP/y.txt)" "3 4"
    same "$(cat $NUMBERED/*) $(find $TOP -type f | wc -l)" "12345 5"
}

@test "links within a shard serve their target; other links and devices are left out with a warning" {
    mkdir -p files/d
    echo -n bytes >files/a.jpg
    ln files/a.jpg files/hard.jpg
    ln -s ../a.jpg files/d/soft.jpg
    ln -s /etc/passwd files/outside.jpg
    ln -s loop.jpg files/loop.jpg
    mkfifo files/pipe.jpg
    tar cf a.tar --sort=name -C files .
    mount_at mnt a.tar
    same "$(contents $TOP)" "a.jpg=bytes d/soft.jpg=bytes hard.jpg=bytes"
    same "$(find $TOP -printf '%i\n' | sort | uniq -d)" ""
    contains "$(<mnt.log)" "a.tar: left out 3 devices or links"
}

@test "concatenated tars are read to the end, and an empty one is a shard of no samples" {
    make_shard first.tar 0 2
    make_shard second.tar 2 1
    mkdir data
    tar cf data/0.tar -T /dev/null
    cat first.tar data/0.tar second.tar >data/1.tar
    mount_at mnt data
    same "$(names $TOP)" ""
    same "$(cat $NUMBERED/*.jpg)" "image 0image 1image 2"
    same "$(shardfs status mnt --json | jq -c .problems)" "[]"
}

@test "a tar as macOS writes it: resource forks and attributes are in no sample" {
    mkdir -p files/cats
    printf fork >files/cats/._1.jpg
    printf cat >files/cats/1.jpg
    printf finder >files/cats/.DS_Store
    printf 4 >files/cats/1.cls
    tar cf a.tar --format pax --sort=name -C files . \
        --pax-option 'LIBARCHIVE.xattr.com.apple.quarantine:=MDA4MQ'
    mount_at mnt a.tar
    diff -r files $TOP
    same "$(contents $NUMBERED)" "0.cls=4 0.jpg=cat"
}

@test "find, du, cp, rsync, tar, diff and sha256sum agree with an extracted copy" {
    "$TOOLS/random_files" files 99 100
    tar cf a.tar -C files .
    mount_at mnt a.tar
    same "$(env -C $TOP find . -type f -printf '%p %s\n' | sort)" "$(env -C files find . -type f -printf '%p %s\n' | sort)"
    same "$(find $TOP -type f -print0 | du -cb --files0-from - | tail -1)" \
        "$(find files -type f -print0 | du -cb --files0-from - | tail -1)"
    (($(du -sk $TOP | cut -f 1) * 10 > $(du -sk files | cut -f 1) * 8))
    (cd files && find . -type f -exec sha256sum {} +) >sums
    (cd $TOP && sha256sum --quiet --check "$OLDPWD/sums")
    cp -r $TOP copied
    rsync -a $TOP/ synced
    mkdir untarred
    tar c -C $TOP . | tar x -C untarred
    for copy in $TOP copied synced untarred; do
        diff -r files "$copy"
    done
}
