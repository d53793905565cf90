# `tokdyno __complete` prints a choice and its description on each line, and fails where a file will do as well.
function __tokdyno_choices
    set -l word (commandline -ct)
    set -l words (commandline -opc)
    set -e words[1]
    tokdyno __complete $words "$word" 2>/dev/null; or __fish_complete_path "$word"
end
complete -c tokdyno -f -a '(__tokdyno_choices)'
