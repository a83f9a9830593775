# Other people's programs under urds-run, on this host. scripts/lib/stock.bash explains STOCK.
load ../lib/common
load ../lib/preload
load ../../scripts/lib/stock

need_stock() {
    [[ -n ${STOCK-} ]] || skip "STOCK does not name a folder of stock rds-tools"
    mapfile -t RELEASES < <(stock_releases)
    [[ -x ${RELEASES[0]}/rds-stress ]] || fail "$STOCK has no rds-stress"
}

@test "CPython's eight RDS tests pass, with no privileges" {
    (cd "$BUILD" && cp --parents bin/urds-run lib/urds/* "$BATS_TEST_TMPDIR")
    run -0 as_user "$BATS_TEST_TMPDIR/bin/urds-run" "${CPYTHON_TESTS[@]}" localhost
    assert_cpython_passed
}

@test "qperf measures latency and bandwidth" {
    for transport in auto tcp; do
        start qperf urds-run --transport $transport qperf
        run -0 qperf_client urds-run --transport $transport qperf 127.0.0.1 -ws 30 -t 1 rds_lat rds_bw
        assert_qperf_measured
        stop_all
    done
}

@test "stock rds-ping gets its replies, and stock rds-info shows them" {
    need_stock
    start_rdsd
    for release in "${RELEASES[@]}"; do
        run -0 urds-run "$release/rds-ping" -c 9 -i 0.3 -Q 8 127.0.0.1
        assert_contains "${lines[7]}" " usec"
        run -0 --separate-stderr urds-run "$release/rds-info" -cknrstIT
        assert_equal "$stderr" ""
        grep -Eq '^ +recv_ping +[1-9]' <<<"$output"
        grep -Eq '^ +127.0.0.1 +127.0.0.1 +8 ' <<<"$output"
        grep -Eq '^ +0.0.0.0 +18636 ' <<<"$output"
    done
}

@test "stock rds-stress passes with -v, and with -D" {
    need_stock
    for release in "${RELEASES[@]}"; do
        for options in "2 -t 2 -d 8" "5 -D 16k -d 2"; do
            read -r column options <<<"$options"
            start passive urds-run "$release/rds-stress" -r 127.0.0.2
            # shellcheck disable=SC2086 # a list of options
            start active urds-run "$release/rds-stress" -r 127.0.0.1 -s 127.0.0.2 --connect-retries 30 -T 3 -v $options
            for name in active passive; do
                finish $name
                assert_stock_stress_moved "$column"
            done
        done
    done
}
