#!/bin/bash
# libraries.sh PACKAGE... -- COMPILER...: fails, and says why, if a library is missing or too old.
set -uo pipefail

# Before 0.8, xxHash gave other hashes, and those are stored.
declare -A oldest=([fuse3]=3.10 [libcurl]=7.76 [libarchive]=3.5 [libxxhash]=0.8 [libzstd]=1.4
    [libtiff-4]=4.2)
read -ra pkg_config <<<"${PKG_CONFIG:-pkg-config}"
missing=() too_old=()

while [ "$1" != -- ]; do
    if ! version=$("${pkg_config[@]}" --modversion "$1" 2>/dev/null); then
        missing+=("$1")
    elif [[ $version && ${oldest[$1]:-} ]] && ! "${pkg_config[@]}" --atleast-version "${oldest[$1]}" "$1"; then
        too_old+=("$1 $version is too old: shardfs needs ${oldest[$1]} or later.")
    fi
    shift
done
shift

# pkg-config does not know these everywhere.
for header in bzlib.h csv.h gif_lib.h snappy-c.h; do
    "$@" -E -x c -include $header /dev/null &>/dev/null || missing+=("$header")
done
read -ra jpeg_flags < <("${pkg_config[@]}" --cflags libjpeg 2>/dev/null)
to_chars=_ZSt8to_charsPcS_dSt12chars_format
if [ ${#missing[@]} -eq 0 ] && ! "$@" -fno-sanitize=all -shared -Wl,-z,defs -o /dev/null -x c - \
    -l:libstdc++.so.6 <<<"void $to_chars(void); void (*used)(void) = $to_chars;" &>/dev/null; then
    too_old+=("libstdc++ is too old: shardfs needs that of GCC 11 or later.")
fi
if [ ${#missing[@]} -eq 0 ] && ! "$@" "${jpeg_flags[@]}" -fsyntax-only -x c -include stdio.h -include jpeglib.h - \
    <<<'void *used = jpeg_crop_scanline;' &>/dev/null; then
    too_old+=("libjpeg will not do: shardfs needs libjpeg-turbo 1.5 or later.")
fi

if [ ${#too_old[@]} -gt 0 ]; then
    printf '%s\n' "${too_old[@]}" "The wheel and the tarball bring their own: see docs/install.md." >&2
fi
if [ ${#missing[@]} -gt 0 ]; then
    echo "Not found: ${missing[*]}" >&2
    "$(dirname "$0")/packages.sh" --name build
fi
[ $((${#missing[@]} + ${#too_old[@]})) -eq 0 ]
