# The method: two sides take turns on the same machine, and only their ratio is kept, because a
# machine's speed drifts. A measure is a function that takes a mode and prints one number.

PAIRS=5
NOISY=5 # So many times the pairs, for rows whose noise is larger than their margin.
# shellcheck disable=SC2034 # the measures use it
RUN_DEADLINE=120
declare -gA MODES=() # By measure: its ways of waiting, of which the fastest is used.

# A port is never used twice, since a run that hung may still hold it.
next_port() {
    echo >>"$WORK/ports"
    echo $((5000 + 40 * $(wc -l <"$WORK/ports")))
}

# Some peers hang or miscalibrate now and then, so they get three tries. We get one.
sample() {
    local tries=$1 value
    shift
    while ((tries--)); do
        if value=$("$@") && jq -en --argjson value "$value" '$value > 0' >/dev/null 2>&1; then
            echo "  $*: $value" >&2
            echo "$value"
            return
        fi
    done
    die "$* gave no figure"
}

# fastest_mode TRIES min|max MEASURE [ARGUMENT...]: by the better of two trials of each.
fastest_mode() {
    local tries=$1 best=$2 mode value trials=
    shift 2
    if [[ ${MODES[$1]:=only} != *' '* ]]; then
        echo "${MODES[$1]}"
        return
    fi
    for mode in ${MODES[$1]} ${MODES[$1]}; do
        value=$(sample "$tries" "$1" "$mode" "${@:2}") || return
        trials+="[\"$mode\", $value]"
    done
    jq -rs "${best}_by(.[1])[0]" <<<"$trials"
}

# bound TITLE UNIT '<='|'>=' TARGET MEASURE ARGUMENT...: a row with no peer, which is held to the
# target as it is.
bound() {
    local run values=
    echo "$1" >&2
    for ((run = 0; run < ${RUNS:-$PAIRS}; run++)); do values+="[$(sample 1 "${@:5}"), 1]" || return; done
    row_of_pairs "${@:1:4}" <<<"$values" | jq -c '.theirs = null'
}

# compare TITLE UNIT '<='|'>=' TARGET 'OUR_MEASURE ARGUMENT...' PEER_NAME 'PEER_MEASURE ARGUMENT...'
# Prints the row as one line of JSON.
compare() {
    local ours theirs best=max our_mode their_mode pair our_value their_value pairs=
    read -ra ours <<<"$5"
    read -ra theirs <<<"$7"
    [[ $3 == '>=' ]] || best=min
    echo "$1" >&2
    our_mode=$(fastest_mode 1 "$best" "${ours[@]}") || return
    their_mode=$(fastest_mode 3 "$best" "${theirs[@]}") || return
    ours=("${ours[0]}" "$our_mode" "${ours[@]:1}")
    theirs=("${theirs[0]}" "$their_mode" "${theirs[@]:1}")
    for ((pair = 0; pair < PAIRS; pair++)); do
        # Each goes first in turn, so that a steady drift favours neither.
        ((pair % 2)) || our_value=$(sample 1 "${ours[@]}") || return
        their_value=$(sample 3 "${theirs[@]}") || return
        ((pair % 2 == 0)) || our_value=$(sample 1 "${ours[@]}") || return
        pairs+="[$our_value, $their_value]"
    done
    row_of_pairs "${@:1:4}" "$our_mode" "$6" "$their_mode" <<<"$pairs"
}

# noisy COMMAND...
noisy() {
    PAIRS=$((PAIRS * NOISY)) "$@"
}

# row_of_pairs TITLE UNIT '<='|'>=' TARGET OUR_MODE PEER_NAME PEER_MODE: reads [ours, theirs] arrays.
row_of_pairs() {
    jq -cs -L "$ROOT/bench" 'include "report"; row($ARGS.positional)' --args "$@"
}
