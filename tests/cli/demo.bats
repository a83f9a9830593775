load ../lib/common

@test "with no RDMA address the demo says that it uses shm, and shows ping, stress and live links" {
    start demo "$ROOT/scripts/demo"
    finish demo 100
    assert_equal "$status" 0
    assert_contains "$output" "runs over shm"
    assert_contains "$output" "   5: "
    assert_contains "$output" "(average)"
    assert_contains "${output#*Meanwhile}" " rds-stress "
    # It leaves nothing running.
    run -1 pgrep -g "${PID[demo]}"
}

@test "the demo refuses an unknown option, and names the ones it has" {
    run -2 "$ROOT/scripts/demo" --labs
    assert_contains "$output" "scripts/demo --lab "
}
