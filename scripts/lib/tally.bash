# Counts the results of test programs, and trusts none of them to report its own failure.

passed=0 skipped=0 failures=()

# check NAME COMMAND...: one test, which passes if the command succeeds.
check() {
    local status=0
    "${@:2}" || status=$?
    if ((status == 0)); then
        echo "ok $1"
        passed=$((passed + 1))
    else
        record_failure "$1: status $status"
    fi
    return "$status"
}

record_failure() {
    echo "not ok $1"
    failures+=("$1")
}

# run_tap SECONDS NAME COMMAND...: a program that reports its tests in TAP.
run_tap() {
    local seconds=$1 name=$2 log line status=0 planned=0 reported=0 failed_before=${#failures[@]}
    shift 2
    echo "--- $name"
    log=$(mktemp)
    # Into a file, not a pipe, which a stray child could hold open for ever.
    timeout -k 10 "$seconds" "$@" </dev/null >"$log" 2>&1 &
    tap_pid=$!
    tail -n +1 -f -s 0.05 --pid="$tap_pid" "$log"
    wait "$tap_pid" || status=$?
    tap_pid=
    while IFS= read -r line; do
        case ${line,,} in
        1..[0-9]*) line=${line#1..} && planned=$((planned + ${line%%[!0-9]*})) && continue ;;
        'ok '*'# skip'* | 'not ok '*'# skip'*) skipped=$((skipped + 1)) ;;
        'ok '*) passed=$((passed + 1)) ;;
        'not ok '*) failures+=("$name: ${line#not ok }") ;;
        *) continue ;;
        esac
        reported=$((reported + 1))
    done <"$log"
    rm "$log"
    if ((status == 124)); then
        record_failure "$name: still running after $seconds s"
    elif ((${#failures[@]} > failed_before)); then
        return
    elif ((status != 0)); then
        record_failure "$name: status $status"
    elif ((reported == 0 || reported != planned)); then
        record_failure "$name: reported $reported tests of $planned"
    fi
}

# Passes on an interrupt, which `timeout` would not get: it leads a process group of its own.
interrupt_tap() {
    [[ -z ${tap_pid-} ]] || kill -INT "$tap_pid"
    exit 130
}

# Prints the last line, and succeeds if something passed and nothing failed.
report_tally() {
    echo
    ((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]}"
    echo "$passed passed, ${#failures[@]} failed, $skipped skipped"
    ((passed > 0 && ${#failures[@]} == 0))
}
