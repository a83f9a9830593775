load ../lib/common

# tally SCRIPT [SECONDS]: the last line of scripts/test, had the script been its only test program.
tally() {
    # shellcheck source=scripts/lib/tally.bash
    source "$ROOT/scripts/lib/tally.bash"
    run_tap "${2:-60}" program bash -c "$1" >/dev/null 2>&1
    report_tally >"$BATS_TEST_TMPDIR/report" || echo -n "fail: "
    tail -n 1 "$BATS_TEST_TMPDIR/report"
}

@test "passes, failures and skips are counted apart, across groups" {
    run tally 'printf "%s\n" 1..2 "ok 1 a" "ok 2 b # skip why" 1..2 "not ok 1 # SKIP c" "ok 2 d"'
    assert_equal "$output" "2 passed, 0 failed, 2 skipped"
    run tally 'printf "%s\n" 1..2 "ok 1 a" "not ok 2 b"; exit 1'
    assert_equal "$output" "fail: 1 passed, 1 failed, 0 skipped"
}

@test "a program that crashes, hangs or leaves early fails, whatever it had passed" {
    run tally 'echo 1..1; echo ok 1; kill -KILL $$'
    assert_equal "$output" "fail: 1 passed, 1 failed, 0 skipped"
    run tally 'exec sleep 100' 0.1
    assert_equal "$output" "fail: 0 passed, 1 failed, 0 skipped"
    run tally 'echo 1..2; echo ok 1'
    assert_equal "$output" "fail: 1 passed, 1 failed, 0 skipped"
}

@test "a run in which nothing was tested fails" {
    run tally true
    assert_equal "$output" "fail: 0 passed, 1 failed, 0 skipped"
    run tally 'echo 1..1; echo "ok 1 # skip why"'
    assert_equal "$output" "fail: 0 passed, 0 failed, 1 skipped"
}
