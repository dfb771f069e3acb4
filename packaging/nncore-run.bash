# Bash completion for nncore-run. Commands, options, targets and keys come from the tool itself.
# shellcheck shell=bash

_nncore_run() {
    local tool=$1 current=$2 previous=$3 commands command='' word words=''
    commands=$("$tool" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ -z $command && $'\n'$commands$'\n' == *$'\n'$word$'\n'* ]] && command=$word
    done

    case $previous in
    --target) words="cpu gpu $("$tool" plugins 2>/dev/null | sed -n 's/^  target \([^:]*\).*/\1/p')" ;;
    --planner) words="auto $("$tool" plugins 2>/dev/null | sed -n 's/^  planner //p')" ;;
    --set)
        words=$("$tool" settings 2>/dev/null | sed 's/ .*/=/')
        compopt -o nospace 2>/dev/null
        ;;
    *)
        if [[ $current == -* ]]; then
            words=$("$tool" ${command:+"$command"} --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
        elif ((COMP_CWORD == 1)); then
            words=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _nncore_run nncore-run
