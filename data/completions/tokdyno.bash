# shellcheck shell=bash
# `tokdyno __complete` prints a choice and its description on each line, and fails where a file will do as well.
_tokdyno() {
  local lines
  lines=$(tokdyno __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null) || lines+=$'\n'$(compgen -f -- "$2")
  mapfile -t COMPREPLY < <(cut -f 1 <<<"$lines" | grep .)
}
complete -o filenames -F _tokdyno tokdyno
