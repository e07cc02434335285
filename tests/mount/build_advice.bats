#!/usr/bin/env bats
# What make says on a system whose libraries will not do.
load helpers

TOP=$BATS_TEST_DIRNAME/../..

@test "make names each library that is too old" {
    for library in libcurl=7.61.1 fuse3=3.3.0 libarchive=3.5.3; do
        printf 'Name: x\nDescription: x\nVersion: %s\n' "${library#*=}" >"${library%=*}.pc"
    done
    PKG_CONFIG_PATH=$PWD MAKEFLAGS='' run -2 make -s -C "$TOP" libraries
    contains "$output" "libcurl 7.61.1 is too old: shardfs needs 7.76" "fuse3 3.3.0 is too old" wheel
    [[ $output != *libarchive* ]]
}

@test "on Red Hat's systems, the packages that are missing are named for dnf" {
    mkdir bin
    printf '#!/bin/sh\ncase $* in *fuse3-devel | *bsdtar | *libcsv-devel) exit 1 ;; esac' >bin/rpm
    chmod +x bin/rpm
    ln -s rpm bin/dnf
    run -1 env PATH="$PWD/bin" "$TOP/fs/package/packages.sh" build test
    contains "$output" $'sudo dnf install fuse3-devel libcsv-devel bsdtar\n'
    run -0 env PATH="$PWD/bin" "$TOP/fs/package/packages.sh" lint
    same "$output" ""
}
