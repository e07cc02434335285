#!/usr/bin/env bats
# What make says on a system whose libraries will not do.
load helpers

TOP=$BATS_TEST_DIRNAME/../..

@test "make names each library that is too old" {
    for library in libcurl=7.61.1 fuse3=3.3.0 libarchive=3.5.3 libtiff-4=4.0.9; do
        printf 'Name: x\nDescription: x\nVersion: %s\n' "${library#*=}" >"${library%=*}.pc"
    done
    PKG_CONFIG_PATH=$PWD MAKEFLAGS='' run -2 make -s -C "$TOP" libraries
    contains "$output" "libcurl 7.61.1 is too old: shardfs needs 7.76" "fuse3 3.3.0 is too old" wheel
    contains "$output" "libtiff-4 4.0.9 is too old"
    [[ $output != *libarchive* && $output != *libjpeg* ]]
}

@test "make names a libjpeg that is not libjpeg-turbo" {
    : >jpeglib.h
    printf 'Name: x\nDescription: x\nVersion: 9.5.0\nCflags: -I%s\n' "$PWD" >libjpeg.pc
    PKG_CONFIG_PATH=$PWD MAKEFLAGS='' run -2 make -s -C "$TOP" libraries
    contains "$output" "needs libjpeg-turbo"
}

@test "on Red Hat's systems, the packages that are missing are named for dnf" {
    mkdir bin
    printf '#!/bin/sh\ncase $* in *fuse3-devel | *bsdtar | *libcsv-devel | *linux-extra) exit 1 ;; esac' >bin/rpm
    chmod +x bin/rpm
    ln -s rpm bin/dnf
    run -1 env PATH="$PWD/bin" "$TOP/fs/package/packages.sh" build test
    contains "$output" $'sudo dnf install fuse3-devel libcsv-devel bsdtar\n'
    run -0 env PATH="$PWD/bin" "$TOP/fs/package/packages.sh" lint
    same "$output" ""
}
