#!/usr/bin/env bats
# --links, --devices, --history and --watch.
# shellcheck disable=SC2154

load ../lib/common
load info

@test "--links has a row per link, with columns that fit their values" {
    start_sample
    run -0 rds-info --links
    assert_equal "${#lines[@]}" 7
    assert_equal "$(xargs <<<"${lines[2]}")" "${PID[sample]} sample_endpoint 192.0.2.1:4000 10.0.0.2:5000 \
0 verbs mlx5_0 up 17 18 0 0 5000000000000 5120000000000000 5000000000000 2560000000000000 2"
    assert_equal "${#lines[2]}" "${#lines[6]}"
    shows 'any(.remote_addr == "2001:db8::2" and .qp == null and .sent_bytes == 4096)' --links
}

@test "--history says when, for how long, how often and why" {
    run -0 rds-info --history
    assert_contains "$output" "No link has failed."
    start_sample
    run -0 rds-info --history
    assert_contains "$output" "192.0.2.1:4000 -> 10.0.0.2:5000 over verbs mlx5_0:1"
    assert_contains "$output" "Went down 2 times, for 4 s in all and 3 s at most. It came up again. The process is running."
    assert_contains "$output" "2026-01-01 12:01:00.000  down: "
    assert_contains "$output" "retry counter exceeded ?[2J"
    assert_contains "$output" "2026-01-01 12:01:03.000  up again after 3 s"
    shows 'any(.type == "link_history" and .downs == 2 and .down_s == 4 and .longest_down_s == 3)
        and any(.type == "resets" and .resets == 2)' --history
}

@test "--history works for an ordinary user while the owner is stopped, and after it was killed" {
    start_sample
    signal sample STOP
    wait_until 10 shows '.[0].stopped' -k
    run -0 as_user rds-info --history
    assert_contains "$output" "The process is stopped."
    signal sample KILL
    finish sample
    run -0 as_user rds-info --history
    assert_contains "$output" "Went down 2 times"
    assert_contains "$output" "The process was killed."
    assert_contains "$output" "with 5 links open"
    shows 'length == 0' --links -k -I
}

@test "--devices describes each port, and marks a counter that is stuck at its own maximum" {
    make_sysfs
    run -0 rds-info --devices
    assert_contains "$output" "test_0:1  ACTIVE (LinkUp), 100 Gb/s (4X EDR), MTU unknown"
    assert_contains "$output" "Firmware:   16.35.2000"
    assert_equal "$(awk '/saturated/ { print $1 }' <<<"$output" | xargs)" "local_link_integrity_errors symbol_error"
    run -0 rds-info --devices --json
    assert_json '.[0] | .interface == "ib0" and .lid == 26 and .width == 4 and .mtu == null and
        .gids == [{index: 0, gid: "fe80::2:c903:0:1", type: "IB", interface: null}]'
    assert_json '.[0].counters | map({(.name): [.kind, .saturated]}) | add == {
        symbol_error: ["error", true], local_link_integrity_errors: ["error", true],
        port_rcv_errors: ["error", false], packet_seq_err: ["error", false],
        port_xmit_wait: ["congestion", false], port_xmit_data: ["other", true]}'
    SYSFS_PATH=$BATS_TEST_TMPDIR run -0 rds-info --devices
    assert_contains "$output" "no RDMA device"
}

@test "--watch, piped, stamps every line and reports each change once" {
    make_sysfs
    start watch rds-info --watch 50ms
    wait_for_output watch '0 of 0 links up'
    start_sample
    replace "$PORT/state" '1: DOWN'
    replace "$PORT/hw_counters/packet_seq_err" 5
    wait_for_output watch 'test_0:1 is now DOWN .*it was ACTIVE'
    wait_for_output watch 'packet_seq_err rose by 2 to 5'
    signal sample KILL
    wait_for_output watch 'the process was killed'
    mv "${PORT%/ports/1}" "$BATS_TEST_TMPDIR"
    wait_for_output watch 'test_0:1 was removed'
    signal watch INT
    finish watch
    assert_equal "$status:$stderr" 0:
    assert_equal "$(grep -Evc '^[0-9-]{10} [0-9:]{8}\.[0-9]{3} ' <<<"$output")" 0
    assert_equal "$(grep -Ec 'up again after 3 s|is now DOWN|was killed' <<<"$output")" 3
}

@test "--watch's rates add up to what a real program sent" {
    start watch rds-info --watch=0.2 --json
    wait_for_output watch '"rate"'
    start_rdsd
    run -0 rds-ping -c 50 -i 10ms 127.0.0.1
    wait_until 10 shows 'any(.name == "send_pong" and .value == 50)' -c
    wait_until 10 jq -es "last.time_s * 1000 > $(now_ms) + 100" "$(log watch)"
    signal watch TERM
    finish watch
    assert_json '.[0].sent_per_s == null and any(.type == "link_rate" and .received_per_s > 0)'
    # shellcheck disable=SC2016
    assert_json 'map(select(.type == "rate")) | . as $r |
        [range(1; length) | $r[.].sent_per_s * ($r[.].time_s - $r[. - 1].time_s)] | add | . > 50 and . < 200'
}

@test "--watch on a terminal draws a screen that fits it" {
    start_sample 100
    start screen env TERM=xterm script -qfc 'stty rows 20 cols 60; exec rds-info --watch 10' /dev/null
    wait_for_output screen 'No events'
    output=$(sed '/No events/q' "$(log screen)")
    assert_contains "$output" $'\e[H'
    assert_contains "$output" "100 of 100 links up"
    assert_contains "$output" $' RxB/s\e' # and no part of the next column
    assert_contains "$output" "more; rds-info --links lists them all"
    # shellcheck disable=SC2001
    assert_equal "$(sed 's/\x1b\[[0-9]*[A-Za-z]//g; s/\r//' <<<"$output" | awk 'length >= 60 || NR > 20')" ""
}

@test "each standard error counter saturates at its width in InfiniBand's PortCounters" {
    make_sysfs
    rm "$PORT"/counters/*
    local counter short
    for short in 0 1; do
        for counter in symbol_error:16 link_error_recovery:8 link_downed:8 port_rcv_errors:16 \
            port_rcv_{remote_physical,switch_relay}_errors:16 port_xmit_discards:16 \
            port_{xmit,rcv}_constraint_errors:8 local_link_integrity_errors:4 \
            excessive_buffer_overrun_errors:4 VL15_dropped:16; do
            echo $((2 ** ${counter#*:} - 1 - short)) >"$PORT/counters/${counter%:*}"
        done
        shows ".[0].counters | map(select(.saturated)) | length == 12 * (1 - $short)" --devices
    done
}
