load ../lib/common

setup() {
    # shellcheck source=scripts/lib/common.bash
    source "$ROOT/scripts/lib/common.bash"
    # shellcheck source=bench/compare.bash
    source "$ROOT/bench/compare.bash"
    MODES=([scripted]="slow fast")
    PAIRS=3
    cd "$BATS_TEST_TMPDIR" || return
}

# A measure whose figures are the lines of a file, ten times as large in its slow mode.
scripted() {
    echo "$2" >>order
    head -n 1 "$2" | jq --arg mode "$1" 'if $mode == "slow" then . * 10 else . end'
    sed -i 1d "$2"
}

compare_scripted() {
    compare title us '<=' "$1" "scripted ours" peer "scripted theirs" 2>err
}

@test "a row is the median of paired ratios, in each side's fastest mode, with the order alternating" {
    printf '%s\n' 1 1 1 1 10 40 90 >ours
    printf '%s\n' 1 1 1 1 10 10 60 >theirs
    run -0 compare_scripted 1.4
    assert_json '.[0] | [.ratio, .min_ratio, .max_ratio, .mode, .peer_mode, .met] == [1.5, 1, 4, "fast", "fast", false]'
    assert_equal "$(tail -n 6 order | xargs)" "ours theirs theirs ours ours theirs"
}

@test "a run of ours that gives no figure ends the benchmark, and is not tried again" {
    printf '%s\n' 1 1 1 1 0 1 1 1 >ours
    printf '%s\n' 1 1 1 1 1 1 1 >theirs
    run -1 compare_scripted 1.4
    assert_contains "$(<err)" "scripted fast ours gave no figure"
}
