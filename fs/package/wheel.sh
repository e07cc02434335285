#!/bin/bash
# wheel.sh BUNDLE VERSION DIR: packs a tree from bundle.sh as a wheel in DIR. Run it under
# with_conda.sh. pip unpacks the tree into its prefix, so no Python runs when shardfs does.
set -euo pipefail
umask 022
platform=manylinux_2_28_x86_64
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
data=$top/shardfs-$2.data info=$top/shardfs-$2.dist-info

mkdir -p "$data/data" "$info/licenses"
cp -r "$1/bin" "$data/scripts"
cp -r "$1"/{libexec,share} "$data/data" # pip's --target would drop a lib/
cp -r "$1"/share/doc/shardfs/{LICENSE,licences} "$info/licenses"
cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: shardfs
Root-Is-Purelib: false
Tag: py3-none-$platform
END
cat - "$1/share/doc/shardfs/README.md" >"$info/METADATA" <<END
Metadata-Version: 2.1
Name: shardfs
Version: $2
Summary: Sharded ML datasets as ordinary read-only files
License: MIT, with libraries under their own licences
Description-Content-Type: text/markdown

END
"$CONDA_TOOLS/bin/wheel" pack -d "$3" "$top"
