load ../lib/common

# mk/sim.mk builds the simulation again with one rule of the engine broken.
catches() {
    run ! timeout 60 "$BUILD/tests/broken/$1" 1000
    assert_contains "$output" "$2"
    assert_contains "$output" "repeat with: simulation 1 "
}

@test "the simulation catches a broken duplicate filter" {
    catches duplicate_filter "arrived twice"
}

@test "the simulation catches a broken replay" {
    catches replay "never arrived"
}

@test "the simulation catches a broken acknowledgement" {
    catches acknowledgement "acknowledged a message that was never sent"
}

@test "the simulation catches a replay to a restarted peer" {
    catches restart "arrived twice"
}

@test "the simulation catches a message that overtakes a fetched one" {
    catches fetch_order "a good peer was dropped"
}

@test "the simulation catches a key that outlives its link" {
    catches revocation "a key has outlived its link"
}
