#!/bin/bash
# bundle.sh PREFIX: gives the program that is installed there its libraries, but for glibc's, and
# their licences. The tree then runs from any place. Run it under with_conda.sh.
set -euo pipefail
umask 022
program=$1/bin/shardfs libraries=$1/libexec/shardfs licences=$1/share/doc/shardfs/licences

# add_licence FILE, of a library in the set.
add_licence() {
    local record name version licence url unpacked
    if ! record=$(grep -lF "\"lib/$1\"" "$CONDA_LIBRARIES"/conda-meta/*.json); then
        name=$(dpkg-query -S "*/$1" | cut -d : -f 1)
        install -Dm644 "/usr/share/doc/$name/copyright" -t "$licences/$name"
        dpkg-query -W -f "$1\t\${Package}\t\${Version}\tSee copyright\tDebian\n" "$name"
        return
    fi
    IFS=$'\t' read -r name version licence url unpacked < <(
        jq -r '[.name, .version, .license, .url, .extracted_package_dir] | @tsv' "$record")
    mkdir -p "$licences/$name"
    if [ -d "$unpacked/info/licenses" ]; then
        cp -rL "$unpacked/info/licenses/." "$licences/$name"
    else # GCC's packages install theirs
        cp -L "$unpacked"/share/licenses/*/* "$licences/$name"
    fi
    printf '%s\t' "$1" "$name" "$version" "$licence"
    echo "$url"
}

# The texts that GCC's and Debian's notices refer to.
install -Dm644 -t "$licences" /usr/share/common-licenses/{GPL-3,LGPL-2.1}
install -D "$(dirname "$0")/fusermount3.sh" "$libraries/bin/fusermount3"
echo $'file\tpackage\tversion\tlicence\tfrom' >"$licences/libraries.tsv"
for library in $(env -u LD_LIBRARY_PATH ldd "$program" | grep -oE "=> $CONDA_LIBRARIES/\S+" | cut -c 4-); do
    install "$library" "$libraries"
    add_licence "$(basename "$(realpath "$library")")" >>"$licences/libraries.tsv"
done
"$CONDA_TOOLS/bin/x86_64-conda-linux-gnu-strip" --strip-unneeded \
    "$program" "$libraries"/lib{stdc++,gcc_s}.so.*

# Unlike a RUNPATH, an RPATH wins over LD_LIBRARY_PATH, which clusters set to their own libraries.
# shellcheck disable=SC2016 # for the loader
patchelf --force-rpath --set-rpath '$ORIGIN/../libexec/shardfs' "$program"
# shellcheck disable=SC2016
patchelf --force-rpath --set-rpath '$ORIGIN' "$libraries"/*.so*
