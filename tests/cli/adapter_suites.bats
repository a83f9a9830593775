#!/usr/bin/env bats
# The library's suites on each adapter profile of the fake provider. `make check` runs them on rxe.

load ../lib/common

BATS_TEST_TIMEOUT=600
PROFILES=(mlx5 mlx4 bnxt_re irdma hfi1)

# passes_on_every_profile SUITE: the suites mostly wait for timers, so they run side by side.
passes_on_every_profile() {
    local profile
    for profile in "${PROFILES[@]}"; do
        mkdir "$BATS_TEST_TMPDIR/$profile"
        start "$profile" env FAKE_PROFILE="$profile" JOB_FOLDER="$BATS_TEST_TMPDIR/$profile" \
            run_isolated "$BUILD/tests/$1"
    done
    for profile in "${PROFILES[@]}"; do
        finish "$profile" 500
        ((status == 0)) || fail "$profile:" "$(grep -v '^ok' <<<"$output")" "$stderr"
        assert_contains "$output" "ok 1 "
    done
}

# bats test_tags=unsanitized
@test "the conformance suite passes on every adapter" {
    passes_on_every_profile fake_conformance
}

@test "remote memory and credits work on every adapter" {
    passes_on_every_profile fake_remote_memory
}

@test "large messages are fetched on every profile" {
    passes_on_every_profile fake_large_messages
}

@test "the gateway works on every adapter" {
    passes_on_every_profile fake_gateway
}
