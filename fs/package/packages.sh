#!/bin/bash
# packages.sh [--name] GROUP|PACKAGE...: installs the Debian packages that are missing.
# With --name, or on a system without apt, it only names them, on Red Hat's systems for dnf.
set -euo pipefail

build=(gcc libc6-dev pkg-config fuse3 libfuse3-dev libarchive-dev libcjson-dev libjpeg-dev
    libpng-dev libwebp-dev libxxhash-dev zlib1g-dev libzstd-dev liblzma-dev libbz2-dev
    libyaml-dev libexpat1-dev libcsv-dev libgif-dev libtiff-dev
    libcurl4-openssl-dev libsnappy-dev liblz4-dev libbrotli-dev libdeflate-dev)
test=(libcmocka-dev bats libarchive-tools jq rsync strace zstd xz-utils bzip2 procps e2fsprogs
    zip unzip)
# Debian 12 moved it to a package that Ubuntu 22.04 and Red Hat's systems do not have.
command -v fincore >/dev/null || test+=(util-linux-extra)
lint=(clang clang-format clang-tidy shellcheck)

# Those that have another name on Red Hat's systems, beyond ending in -devel.
declare -A rpm_of=([libc6-dev]=glibc-devel [pkg-config]=pkgconf-pkg-config [libfuse3-dev]=fuse3-devel
    [libcjson-dev]=cjson-devel [libjpeg-dev]=libjpeg-turbo-devel [libxxhash-dev]=xxhash-devel
    [zlib1g-dev]=zlib-devel [liblzma-dev]=xz-devel [libbz2-dev]=bzip2-devel [libexpat1-dev]=expat-devel
    [libcurl4-openssl-dev]=libcurl-devel [libsnappy-dev]=snappy-devel [liblz4-dev]=lz4-devel
    [libbrotli-dev]=brotli-devel [libarchive-tools]=bsdtar [xz-utils]=xz [procps]=procps-ng
    [clang-format]=clang-tools-extra [clang-tidy]=clang-tools-extra [shellcheck]=ShellCheck
    [libgif-dev]=giflib-devel [libclang-rt-dev]=compiler-rt [nginx-light]=nginx [iproute2]=iproute
    [util-linux-extra]=util-linux)

only_name=false
wanted=()
for word in "$@"; do
    case $word in
    --name) only_name=true ;;
    build) wanted+=("${build[@]}") ;;
    test) wanted+=("${test[@]}") ;;
    lint) wanted+=("${lint[@]}") ;;
    *) wanted+=("$word") ;;
    esac
done

name_rpms() {
    local package missing=()
    for package in "${wanted[@]}"; do
        package=${rpm_of[$package]:-${package/%-dev/-devel}}
        rpm -q --quiet --whatprovides "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Packages are missing. With EPEL and CRB enabled, run: sudo dnf install ${missing[*]}" >&2
    echo "Without root, use the wheel or the tarball: see docs/install.md" >&2
    $only_name
}

if ! command -v apt-get >/dev/null && hash dnf rpm 2>/dev/null; then
    name_rpms
    exit
fi
if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This needs your system's equivalents of these Debian packages: ${wanted[*]}" >&2
    exit 0
fi

# A package also counts if an installed one provides it, as pkgconf does pkg-config.
# shellcheck disable=SC2016 # dpkg-query expands these
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr -s ', ' '\n')
missing=()
for package in "${wanted[@]}"; do
    if [ "$package" = libcurl4-openssl-dev ] && grep -qxF libcurl-dev <<<"$installed"; then
        continue # any flavour of libcurl will do, and they exclude each other
    fi
    grep -qxF "$package" <<<"$installed" || missing+=("$package")
done

if $only_name; then
    echo "Libraries are missing. Run: sudo apt-get install ${missing[*]:-${wanted[*]}}" >&2
    exit 0
fi
[ ${#missing[@]} -eq 0 ] && exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
run() {
    echo "Running: ${as_root[*]} $*" >&2
    "${as_root[@]}" "$@"
}
run apt-get update -qq
run env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
