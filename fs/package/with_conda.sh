#!/bin/bash
# with_conda.sh DIR oldest|newest COMMAND...: runs COMMAND with the variables that have make build
# for glibc 2.28, with that set of compiler and libraries from conda-forge. The sets are kept in DIR.
set -euo pipefail
here=$(dirname "$0")
tools=$1/$2-tools libraries=$1/$2-libraries

if [ "$(uname -m)" != x86_64 ] || ! hash dpkg-query micromamba 2>/dev/null; then
    echo "Building with conda-forge's libraries needs Debian on x86-64, and micromamba on PATH" >&2
    exit 1
fi
export CONDA_OVERRIDE_GLIBC=2.28
"$here/packages.sh" pkg-config libcjson-dev libcsv-dev
"$here/../../tests/conda.sh" "$tools" "$here/conda/$2-tools.txt"
# Libraries look for fusermount3 and for OpenSSL's settings below the prefix that is written into
# them. On a user's machine that must be a place that only root can write.
"$here/../../tests/conda.sh" "$libraries" "$here/conda/$2-libraries.txt" --relocate-prefix /usr

# conda-forge lacks these two. Debian's will do, as the linker holds them to glibc 2.28 too.
system=/usr/lib/x86_64-linux-gnu
cp -au /usr/include/{cjson,csv.h} "$libraries/include"
cp -au "$system"/lib{cjson,csv}.so* "$libraries/lib"
cp -au "$system/pkgconfig/libcjson.pc" "$libraries/lib/pkgconfig"

export PATH=$PATH:$tools/bin CONDA_TOOLS=$tools CONDA_LIBRARIES=$libraries
export CC="${CC_LAUNCHER:-} $tools/bin/x86_64-conda-linux-gnu-gcc"
export PKG_CONFIG="pkg-config --define-prefix" PKG_CONFIG_LIBDIR=$libraries/lib/pkgconfig
unset PKG_CONFIG_PATH
export CPPFLAGS="-isystem $libraries/include" LDLIBS=-liconv
export LDFLAGS="-L$libraries/lib -Wl,-rpath,$libraries/lib -Wl,-z,relro,-z,now"
export CFLAGS="-O2 -fstack-protector-strong"
exec "${@:3}"
