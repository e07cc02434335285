#compdef shardfs
# Commands and options come from --help, so they never go stale.

local -a choices
if (( CURRENT == 2 )); then
    choices=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z-]\+\)  *\(.*\)/\1:\2/p')"})
    _describe command choices
elif [[ $PREFIX == -* ]]; then
    choices=(${(f)"$($words[1] help $words[2] | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p')"})
    compadd -a choices
elif [[ $words[2] == cache ]] && (( CURRENT == 3 )); then
    compadd info prune clear
else
    _files
fi
