# AF_RDS sockets under urds-run, on this host.
load ../lib/common
load ../lib/preload

CASES=$BUILD/tests/rds_cases

@test "the socket cases pass over shm" {
    start_rdsd
    run -0 urds-run "$CASES" 127.0.0.1
    assert_cases_passed 42
}

@test "the socket cases pass over tcp, with IPv6" {
    start_rdsd
    run -0 urds-run --transport tcp "$CASES" ::1
    assert_cases_passed 42
}

@test "eight sockets fit in 8 MiB of locked memory, and move remote memory, on each modelled adapter" {
    for profile in rxe mlx5 mlx4 bnxt_re irdma hfi1; do
        for pattern in '*eight*' 'remote*'; do
            RDS_TRANSPORT=verbs FAKE_PROFILE=$profile FAKE_MEMLOCK=$((8 << 20)) \
                run -0 "$BUILD/tests/fake-bin/rds_cases" 127.0.0.1 "$pattern"
            assert_cases_passed 1
        done
    done
}

# tests/lab/preload.bats checks the recording against the kernel, and says how it is made.
@test "seeded calls give what they gave on Linux 6.1" {
    urds-run "$BUILD/tests/rds_transcript" 127.0.0.1 ::1 1 4 | diff "$ROOT/tests/samples/kernel_transcript.txt" -
    run -0 urds-run "$BUILD/tests/rds_transcript" 127.0.0.1 ::1 differences
    assert_contains "$output" "$OUR_DIFFERENCES"
}
