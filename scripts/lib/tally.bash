# Counts the results of test programs, and trusts none of them to report its own failure.
# The functions that judge a job take its NAME, its exit STATUS and the FILE with its output.

ALLOWED_SKIPS=$ROOT/tests/allowed-skips
passed=0 skipped=0 failures=()

record_failure() {
    echo "not ok $1"
    failures+=("$1")
}

# A step that tests need, such as a build. Its failure is a failed test, and its success is no test.
count_step() {
    (($2 == 0)) || record_failure "$1: status $2"
}

# One test, which passes if its command succeeds.
count_check() {
    count_step "$@"
    (($2 != 0)) || { echo "ok $1" && passed=$((passed + 1)); }
}

count_skip() {
    if grep -qEf <(sed -E '/^(#|$)/d' "$ALLOWED_SKIPS") <<<"$1"; then
        skipped=$((skipped + 1))
    else
        record_failure "$1: this skip is not in ${ALLOWED_SKIPS#"$ROOT/"}"
    fi
}

# A program that reports its tests in TAP.
count_tap() {
    local name=$1 status=$2 line planned=0 reported=0 failed_before=${#failures[@]}
    while IFS= read -r line; do
        case ${line,,} in
        1..[0-9]*) line=${line#1..} && planned=$((planned + ${line%%[!0-9]*})) && continue ;;
        'ok '*'# skip'* | 'not ok '*'# skip'*) count_skip "$name: ${line#*ok }" ;;
        'ok '*) passed=$((passed + 1)) ;;
        'not ok '*) failures+=("$name: ${line#not ok }") ;;
        *) continue ;;
        esac
        reported=$((reported + 1))
    done <"$3"
    if ((${#failures[@]} > failed_before)); then
        return
    elif ((status != 0)); then
        record_failure "$name: status $status"
    elif ((reported == 0 || reported != planned)); then
        record_failure "$name: reported $reported tests of $planned"
    fi
}

# count_sanitizer_reports NAME FILE...
count_sanitizer_reports() {
    local report finding
    for report in "${@:2}"; do
        finding=$(grep -s -m 1 -E 'SUMMARY: |runtime error' "$report") || continue
        head -n 80 "$report"
        record_failure "$1: $finding"
    done
}

# Prints the last line, and succeeds if something passed and nothing failed.
report_tally() {
    echo
    ((${#failures[@]} == 0)) || printf 'FAILED %s\n' "${failures[@]}"
    echo "$passed passed, ${#failures[@]} failed, $skipped skipped"
    ((passed > 0 && ${#failures[@]} == 0))
}
