#!/bin/bash
# conda.sh DIR LIST: makes DIR an environment with the conda-forge packages in the file LIST.
set -euo pipefail
prefix=$1 list=$2

cmp -s "$list" "$prefix/.packages" && exit 0
installer=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$installer" ]; then
    echo "This needs micromamba, mamba or conda on PATH, to install: $(xargs <"$list")" >&2
    exit 1
fi
mapfile -t packages <"$list"
verb=create
[ -d "$prefix/conda-meta" ] && verb=install
command=("$installer" "$verb" -y -q -p "$prefix" --override-channels -c conda-forge "${packages[@]}")
echo "Running: ${command[*]}" >&2
"${command[@]}"
cp "$list" "$prefix/.packages"
