#compdef tokdyno
# `tokdyno __complete` prints a choice and its description on each line, and fails where a file will do as well.
_tokdyno() {
  local lines
  local -a choices
  lines=$(tokdyno __complete "${(@)words[2,CURRENT]}" 2>/dev/null) || _files
  choices=(${${${(f)lines}//:/\\:}//$'\t'/:})
  _describe tokdyno choices
}
if [[ $funcstack[1] == _tokdyno ]]; then _tokdyno; else compdef _tokdyno tokdyno; fi
