# Bash completion for rds-ping, rds-stress, rds-info, rdsd and urds-run. It reads the program's --help,
# so it knows the options of whichever version is installed.

# An option's line begins with its names. A line with no second column may name several options.
_urds_options() {
    local line several='^ +(--[a-z0-9-]+(, --[a-z0-9-]+)+)$' one='^ +(-[A-Za-z](, --[a-z0-9-]+)?|--[a-z0-9-]+)'
    while IFS= read -r line; do
        if [[ $line =~ $several || $line =~ $one ]]; then printf '%s\n' "${BASH_REMATCH[1]//,/}"; fi
    done <<<"$1"
}

# _urds_value HELP OPTION WORD: the completions of its value. It fails if the option takes none.
_urds_value() {
    local help=$1 word=$3 nl=$'\n'
    local line="$nl +(-[A-Za-z], )?$2(, --[a-z0-9-]+)? ([^ $nl]+)( |$nl)([^$nl]*)"
    local choices='^[a-z0-9-]+(, [a-z0-9-]+)* or [a-z0-9-]+'
    [[ $2 =~ ^-[-A-Za-z0-9]+$ && $help =~ $line ]] || return 1
    local value=${BASH_REMATCH[3]} text=${BASH_REMATCH[5]}
    # A value is in capitals, or stands apart from the description, or is all that there is.
    [[ $value == [A-Z][A-Z]* || $value == *'|'* || $text == ' '* || ${BASH_REMATCH[4]} == "$nl" ]] || return 1
    text=$(sed 's/ ([^)]*)//g; s/^ *//' <<<"$text")
    case ${value^^} in
    FILE* | LOG*) compgen -f -- "$word" ;;
    ADDR | HOST) compgen -A hostname -- "$word" ;;
    DEV*) cd /sys/class/infiniband 2>/dev/null && compgen -d -- "$word" ;;
    KERNEL | *'|'*) compgen -W "${value//|/ }" -- "$word" ;;
    *) [[ $text =~ $choices ]] && text=${BASH_REMATCH[0]/ or / } && compgen -W "${text//,/}" -- "$word" ;;
    esac
    return 0
}

# _urds_command_index PROGRAM: where in the line the command that it runs begins. It fails if the
# cursor is before any. Each option of urds-run that can go with a command takes a value.
_urds_command_index() {
    local i
    for ((i = 1; i <= COMP_CWORD; i++)); do
        case "${1##*/} ${COMP_WORDS[i - 1]} ${COMP_WORDS[i]}" in
        'rds-info -- '* | 'urds-run -- '*) ;;
        'urds-run '[-=]* | 'urds-run '*' -'*) continue ;;
        'urds-run '*) ;;
        *) continue ;;
        esac
        echo "$i"
        return 0
    done
    return 1
}

_urds() {
    local help found index word=$2 previous=$3
    COMPREPLY=()
    help=$("$1" --help 2>/dev/null) || return
    # Bash breaks --option=value into three words.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if index=$(_urds_command_index "$1"); then
        if ((index == COMP_CWORD)); then found=$(compgen -c -- "$word"); else found=$(compgen -f -- "$word"); fi
    elif [[ $word == -* ]]; then
        found=$(compgen -W "$(_urds_options "$help")" -- "$word")
    elif ! found=$(_urds_value "$help" "$previous" "$word"); then
        case ${1##*/} in
        rds-ping) found=$(compgen -A hostname -- "$word") ;;
        rds-stress) found=$(compgen -f -- "$word") ;;
        esac
    fi
    [[ -z $found ]] || mapfile -t COMPREPLY <<<"$found"
}

complete -o filenames -F _urds rds-ping rds-stress rds-info rdsd urds-run
