# What the tests of rds-info share.

export TZ=UTC

# start_sample [LINKS]: the endpoint of tests/cli/sample_endpoint.c, as the job "sample".
start_sample() {
    start sample "$BUILD/tests/sample_endpoint" "$@"
    wait_for_output sample ready
}

# shows FILTER OPTION...: the filter is true of the rows that rds-info prints now.
shows() {
    prints_json "$1" rds-info --json "${@:2}"
}

# A sysfs with one InfiniBand port, whose folder is $PORT.
make_sysfs() {
    export SYSFS_PATH=$BATS_TEST_TMPDIR/sys
    local device=$SYSFS_PATH/class/infiniband/test_0
    PORT=$device/ports/1
    mkdir -p "$PORT"/{gids,gid_attrs/types,counters,hw_counters} "$device/device/net/ib0"
    echo 16.35.2000 >"$device/fw_ver"
    echo 0 >"$device/device/net/ib0/dev_port"
    echo '4: ACTIVE' >"$PORT/state"
    echo '5: LinkUp' >"$PORT/phys_state"
    echo '100 Gb/sec (4X EDR)' >"$PORT/rate"
    echo InfiniBand >"$PORT/link_layer"
    echo 0x1a >"$PORT/lid"
    echo fe80:0000:0000:0000:0002:c903:0000:0001 >"$PORT/gids/0"
    echo fe80:0000:0000:0000:0000:0000:0000:0000 >"$PORT/gids/1"
    echo 'IB/RoCE v1' >"$PORT/gid_attrs/types/0"
    echo 65535 >"$PORT/counters/symbol_error"
    echo 255 >"$PORT/counters/port_rcv_errors"
    echo 15 >"$PORT/counters/local_link_integrity_errors"
    echo 'N/A (no PMA)' >"$PORT/counters/port_xmit_discards"
    echo 4294967295 >"$PORT/counters/port_xmit_data"
    echo 7 >"$PORT/counters/port_xmit_wait"
    echo 3 >"$PORT/hw_counters/packet_seq_err"
    echo 10 >"$PORT/hw_counters/lifespan"
}

# replace FILE TEXT: at one stroke, as sysfs changes.
replace() {
    echo "$2" >"$BATS_TEST_TMPDIR/next"
    mv "$BATS_TEST_TMPDIR/next" "$1"
}
