load ../lib/common

setup() {
    # shellcheck source=scripts/lib/common.bash
    source "$ROOT/scripts/lib/common.bash"
    # shellcheck source=bench/compare.bash
    source "$ROOT/bench/compare.bash"
    MODES=([scripted]="slow fast")
    PAIRS=3 WORK=$BATS_TEST_TMPDIR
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

@test "with --host, a server starts through the remote shell and ends before the next" {
    # shellcheck source=bench/nodes.bash
    source "$ROOT/bench/nodes.bash"
    printf '#!/bin/sh\nexec sh -c "$2"\n' >remote-shell
    chmod +x remote-shell
    RSH=$PWD/remote-shell
    use_host 127.0.0.1
    # In subshells, so that bats can still report if one dies.
    (serve rdsd --transport tcp) 3>&- 4>&-
    (serve rdsd --transport shm) 3>&- 4>&-
    run -0 client rds-ping -c 1 --transport shm "$SERVER"
    stop_server
    run -1 rds-ping -c 1 -W 200ms --transport shm "$SERVER"
}

turns_with_signals_shown() (
    # shellcheck disable=SC2317 # take_turns calls it
    kill() { echo "{\"signal\":\"$2\"}"; }
    take_turns none
)

@test "the watched row pairs each interval in which rds-info ran with the next, in which it did not" {
    # shellcheck source=bench/host.bash
    source "$ROOT/bench/host.bash"
    printf '{"type":"interval","requests_per_s":%d}\n' 1 2 3 4 5 6 7 >records
    echo '{"type":"summary"}' >>records
    run -0 turns_with_signals_shown <records
    assert_json 'map(.signal // .requests_per_s)[:6] == ["CONT", 1, "STOP", 2, "CONT", 3]'
    run -0 neighbouring_rates <(jq -c 'select(.type)' <<<"$output")
    assert_json '. == [[8, 12], [16, 20]]'
}
