# Unchanged programs under urds-run, over verbs. The last tests load kernel RDS on node 2, and node 1
# never has it. scripts/lib/stock.bash explains STOCK.
load ../lib/lab
load ../lib/preload

RUN=(urds-run --transport verbs)

load_kernel_rds() {
    on 2 'modprobe rds_rdma && modprobe rds_tcp'
}

# transcript NODE ARGUMENT...: node 1 has urds, and node 2 its kernel.
transcript() {
    local run=()
    (($1 == 2)) || run=("${RUN[@]}")
    on -u "$1" "${run[@]}" "$BUILD/tests/rds_transcript" "$(addr "$1")" "$(addr6 "$1")" "${@:2}"
}

@test "CPython's eight RDS tests and the socket cases pass, in 8 MiB of locked memory" {
    start -u 2 cpython "${RUN[@]}" "${CPYTHON_TESTS[@]}" "$(addr 2)"
    start_rdsd 1
    run -0 on -u 1 "${RUN[@]}" "$BUILD/tests/rds_cases" "$(addr 1)"
    assert_cases_passed 42
    finish cpython 200
    run cat "$(log cpython err)"
    assert_cpython_passed
}

@test "qperf measures latency and bandwidth between two hosts, and auto chooses verbs" {
    start -u 2 qperf urds-run qperf
    run -0 qperf_client on -u 1 urds-run qperf "$(addr 2)" -ws 60 -to 60 -t 1 rds_lat rds_bw
    assert_qperf_measured
    run -0 on 1 rds-info -n --json
    assert_json 'any(.transport == "verbs" and .next_tx > 1)'
}

@test "stock rds-ping, rds-info and rds-stress with -v and -D pass between two hosts" {
    [[ -n ${STOCK-} ]] || skip "STOCK does not name a folder of stock rds-tools"
    start_rdsd 2
    for release in $(stock_releases); do
        run -0 on -u 1 urds-run "$release/rds-ping" -c 8 -i 0.5 "$(addr 2)"
        assert_contains "${lines[6]}" " usec"
        start -u 2 passive urds-run "$release/rds-stress"
        start -u 1 active urds-run "$release/rds-stress" -s "$(addr 2)" --connect-retries 30 -T 3 -v -D 16k -d 2
        wait_for_output active tsks
        run -0 on -u 1 urds-run "$release/rds-info" -I
        assert_contains "$output" "::ffff:$(addr 2)"
        for name in active passive; do
            finish $name
            assert_stock_stress_moved 5
        done
    done
}

@test "with --peer kernel, qperf measures against a kernel's" {
    load_kernel_rds
    start -u 2 qperf qperf
    run -0 qperf_client on -u 1 urds-run --peer kernel qperf "$(addr 2)" -ws 60 -to 60 -t 2 rds_lat rds_bw
    assert_qperf_measured
}

# After a change to rds_transcript, the kernel's seeds 1 to 4 are the new recording.
@test "seeded calls give the same results and errors as on the kernel, but for those that the manual lists" {
    load_kernel_rds
    cd "$BATS_TEST_TMPDIR"
    transcript 1 5 "${LAST_SEED:-8}" >ours &
    transcript 2 1 4 | diff "$ROOT/tests/samples/kernel_transcript.txt" -
    transcript 2 5 "${LAST_SEED:-8}" >kernel
    wait $!
    diff kernel ours
    assert_equal "$(grep -vxFf <(transcript 2 differences) <(transcript 1 differences))" "$OUR_DIFFERENCES"
}
