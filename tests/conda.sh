#!/bin/bash
# conda.sh DIR LIST [OPTION...]: makes DIR an environment with the conda-forge packages in the file
# LIST. The options are for `create`, so with any of them a changed list starts DIR anew.
set -euo pipefail
prefix=$1 list=$2 options=("${@:3}")

cmp -s "$list" "$prefix/.packages" && exit 0
installer=$(command -v micromamba mamba conda | head -n 1) || true
if [ -z "$installer" ]; then
    echo "This needs micromamba, mamba or conda on PATH, to install: $(xargs <"$list")" >&2
    exit 1
fi
mapfile -t packages <"$list"
verb=create
[ -d "$prefix/conda-meta" ] && [ ${#options[@]} -eq 0 ] && verb=install
command=("$installer" "$verb" -y -p "$prefix" "${options[@]}" --override-channels -c conda-forge
    "${packages[@]}")
echo "Running: ${command[*]}" >&2
# With -q, micromamba would not even say why it failed.
if ! said=$("${command[@]}" 2>&1); then
    echo "$said" >&2
    exit 1
fi
cp "$list" "$prefix/.packages"
