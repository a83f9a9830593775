#!/usr/bin/env bats
# Long runs: their log, their ports, their progress and their footprint.
# shellcheck disable=SC2154

BATS_TEST_TIMEOUT=600
load ../lib/common
load ../lib/stress
load ../lib/sysfs
load info

setup() {
    LOG=$BATS_TEST_TMPDIR/log
    export DEVICE=test_0 DEVICE_PORT=1 # for $INJECT
}

has_lines() {
    (($(grep -c "$1" "$2") >= $3))
}

# start_on_port OPTION...: a run whose passive side seems to use the port of make_sysfs.
start_on_port() {
    make_sysfs
    echo 0 >"$PORT/counters/link_downed"
    [[ -z ${SYMBOL_ERRORS-} ]] || echo "$SYMBOL_ERRORS" >"$PORT/counters/symbol_error"
    start_passive "$INJECT" --json --interval 20ms
    start active rds-stress --json -s 127.0.0.1 --rate 200 --max-outage 60 "$@"
    wait_for_output passive '"port"'
    wait_for_output active '"start"'
    wait_for_output passive '"requests_per_s":[1-9]'
}

# port_ends_with STATUS FILTER: of both summaries. Leaves the passive side's lines in $output.
port_ends_with() {
    signal active INT
    both_end_with "$1" ".lost == 0 and $2"
}

@test "a rise in a listed error counter fails a soak on both sides, naming the port" {
    start_on_port --max-reconnects 0 --max-p99 0.001us
    replace "$PORT/counters/port_rcv_errors" 258
    port_ends_with 1 "any(.reasons[]; contains(\"test_0:1 of $HOSTNAME\") and
        contains(\"(port_rcv_errors +3)\")) and any(.reasons[]; contains(\"--max-p99\"))"
    assert_json 'map(select(.type == "port")) | length == 2 and
        (first.before | .firmware == "16.35.2000" and .width == 4 and .speed == "EDR") and
        (last | .before.counters.port_rcv_errors == 255 and .after.counters.port_rcv_errors == 258
            and .errors == {port_rcv_errors: 3} and any(.after.saturated[]; . == "symbol_error"))'
}

@test "errors after the counters were cleared in mid-run still fail a soak" {
    start_on_port --max-reconnects 0
    replace "$PORT/counters/port_rcv_errors" 2
    port_ends_with 1 'any(.reasons[]; contains("port_rcv_errors +2"))'
}

@test "one symbol error fails no soak, but many do, and so does a counter that reaches its maximum" {
    local counts=(0 1 0 11 65533 65535) filters=('.reasons == []'
        'any(.reasons[]; contains("(symbol_error +11): check its cable"))'
        'any(.reasons[]; contains("symbol_error +2 or more"))')
    for step in 0 1 2; do
        SYMBOL_ERRORS=${counts[2 * step]} start_on_port --max-reconnects 0
        replace "$PORT/counters/symbol_error" "${counts[2 * step + 1]}"
        port_ends_with $((step > 0)) "${filters[step]}"
    done
}

@test "damage from an earlier link, and partition errors, are not blamed on this cable" {
    make_sysfs
    echo 0 | tee "$PORT"/counters/port_rcv_{remote_physical,constraint}_errors
    start_on_port --max-reconnects 0
    replace "$PORT/counters/port_rcv_remote_physical_errors" 200
    replace "$PORT/counters/port_rcv_constraint_errors" 200
    port_ends_with 1 'any(.reasons[]; test("remote_physical.*earlier on their path")) and
        any(.reasons[]; test("constraint.*partition")) and all(.reasons[]; contains("cable") | not)'
}

@test "each member of a bond is read, and a virtual function says that it cannot see its cable" {
    make_sysfs
    ip link add eth2 type veth peer name eth3
    echo Ethernet >"$PORT/link_layer"
    mkdir "$PORT/gid_attrs/ndevs"
    echo bond0 >"$PORT/gid_attrs/ndevs/0"
    stack bond0 eth2 eth3
    run -1 env STATISTIC=rx_crc_errors.nic "$INJECT" --local --duration 500ms --rate 200
    assert_contains "$output" '(eth2/rx_crc_errors.nic +10, eth3/rx_crc_errors.nic +10)'
    mkdir "$PORT/../../device/physfn"
    run -0 --separate-stderr "$INJECT" --local --duration 500ms --rate 200
    assert_contains "$stderr" 'is a virtual function, so errors on its cable were not checked'
}

@test "a soak warns that a counter which was stuck all along hid any errors" {
    make_sysfs
    echo 65535 >"$PORT/counters/symbol_error"
    run -0 --separate-stderr "$INJECT" --local --duration 500ms --rate 200 --json
    assert_contains "$stderr" 'stuck at their maximum (local_link_integrity_errors, symbol_error)'
}

@test "a link that loses speed, or a port that vanishes, fails a soak" {
    start_on_port --max-reconnects 0
    replace "$PORT/rate" '56 Gb/sec (4X FDR)'
    port_ends_with 1 'any(.reasons[]; test("test_0:1 .* degraded from .*4X EDR.* to .*4X FDR"))'
    start_on_port --max-reconnects 0
    rm -r "$PORT"
    port_ends_with 1 'any(.reasons[]; test("test_0:1 .* could not be read after"))'
}

@test "an InfiniBand link that had one lane all along fails a soak, and an Ethernet one does not" {
    make_sysfs
    echo '25 Gb/sec (1X EDR)' >"$PORT/rate"
    run -1 "$INJECT" --local --duration 500ms --rate 200
    assert_contains "$output" 'degraded to one lane'
    assert_contains "$output" '(average)'
    echo Ethernet >"$PORT/link_layer"
    run -0 "$INJECT" --local --duration 500ms --rate 200 --details
    assert_contains "$output" 'port:       test_0:1 ACTIVE at 25 Gb/s (1X EDR)'
    assert_contains "$output" 'symbol_error is stuck at its maximum'
}

@test "congestion, retries and an allowed flap are reported, and fail nothing" {
    start_on_port --max-reconnects 1
    replace "$PORT/counters/port_xmit_wait" 1007
    replace "$PORT/hw_counters/packet_seq_err" 4
    replace "$PORT/counters/link_downed" 1
    port_ends_with 0 '.reasons == []'
    assert_json '.[-2].other_rises == {port_xmit_wait: 1000, packet_seq_err: 1}'
}

@test "on RoCE, the interface's pause frames are reported and its damaged frames fail a soak" {
    make_sysfs
    ip link add roce0 type veth
    echo Ethernet >"$PORT/link_layer"
    mkdir "$PORT/gid_attrs/ndevs"
    echo roce0 >"$PORT/gid_attrs/ndevs/0"
    run -0 --separate-stderr env STATISTIC=rx_prio3_pause "$INJECT" --local --duration 500ms --rate 200 --json
    assert_json '.[-2].other_rises == {rx_prio3_pause: 5}'
    run -1 env STATISTIC=rx_crc_errors_phy "$INJECT" --local --duration 500ms --rate 200
    assert_contains "$output" '(rx_crc_errors_phy +5)'
}

@test "a run with no limit on reconnects reports port errors, and passes" {
    start_on_port
    replace "$PORT/counters/port_rcv_errors" 256
    port_ends_with 0 '.reasons == []'
    assert_json '.[-2].errors == {port_rcv_errors: 1}'
}

@test "a log says what ran where, and two days of it at one a minute stay under 2 MB" {
    start run rds-stress --local -z -c -D 4k --duration 48h --interval 20ms --rate 1000 --log "$LOG"
    wait_until 60 has_lines '"interval"' "$LOG" 20
    signal run INT
    finish run
    assert_equal "$status" 1
    assert_json "first | .host == \"$HOSTNAME\" and .kernel == \"$(uname -r)\" and .format == 1 and
        .version != null and .planned_s == 172800 and .limits.max_reconnects == 0 and
        .arguments[0:2] == [\"--local\", \"-z\"]" "$(<"$LOG")"
    assert_json 'any(.type == "interval" and .rtt_us.p50 > 0 and .rtt_us.p99 >= .rtt_us.p50)' "$(<"$LOG")"
    assert_summary '([.rtt_histogram[][2]] | add) == .received' "$(<"$LOG")"
    # Fast hardware adds up to 100 digits to a line.
    (((48 * 60 * ($(grep '"interval"' "$LOG" | wc -L) + 100)) < 2000000))
}

@test "--interval spaces the records, and leaves the rows of text alone" {
    start run rds-stress --local --rate 100 --interval 1h --log "$LOG"
    wait_until 60 has_lines '^   1 ' "$(log run)" 2
    assert_equal "$(grep -c '"interval"' "$LOG")" 0
    refuses 2 'at least 10ms' --local --interval 1ms
}

@test "a full disk is reported, and costs neither earlier lines nor the next run's" {
    run -1 --separate-stderr bash -c "ulimit -Sf 64; head -c 65436 /dev/zero | tr '\\0' '\\n' >$LOG
        RDS_STATE_DIR=/dev/null exec rds-stress --local --transport tcp --rate 100 --duration 500ms \
            --interval 10ms --json --log $LOG"
    assert_contains "$stderr" "cannot write to $LOG: File too large"
    assert_summary '.duration_s >= 0.5 and (.reasons | length == 1 and (.[0] | contains("has lost lines")))'
    run -0 rds-stress --local --rate 100 --duration 500ms --log "$LOG"
    assert_equal "$(jq -R 'select(. != "") | try (fromjson | empty) catch "cut"' "$LOG")" '"cut"'
    assert_equal "$(grep -c '^{"type":"start".*}$' "$LOG")" 1
    assert_equal "$(grep -c '^$' "$LOG")" 65436
    assert_summary '.verdict == "pass"' "$(tail -n 1 "$LOG")"
}

@test "a terminal shows the time left, and a pipe does not" {
    start run env TERM=xterm script -qfec 'exec rds-stress --local -z --rate 100 --duration 48h' /dev/null
    wait_for_output run '0% of 48 h 0 m, 47 h 59 m left; [0-9]+ requests/s, 0 reconnects, 0 faults'
    pkill -INT -P "${PID[run]}"
    finish run
    run -0 rds-stress --local --rate 100 --duration 1
    [[ $output != *left* ]]
}

@test "a stall in which the links stay up is an outage in the log" {
    start_pair --max-outage 60 --transport shm --interval 100ms
    wait_for_output active '"requests_per_s":[1-9]'
    task=$(tasks_of passive)
    kill -STOP "$task"
    idle='"requests_per_s":0.0,'
    wait_until 60 has_lines "$idle" "$(log active)" $(($(grep -c "$idle" "$(log active)") + 25))
    kill -CONT "$task"
    wait_for_output active '"stall"'
    signal active INT
    finish active
    assert_summary '.verdict == "pass" and .reconnects == 0'
    assert_json 'any(.type == "stall" and .ended and .outage_s >= 1 and .outage_start_s < .time_s)'
}

@test "a bad option value still ends --json with a summary, wherever --json stands" {
    run -2 --separate-stderr rds-stress --local --duration soon --json
    assert_summary '.verdict == "fail" and (.reasons[0] | contains("invalid time"))'
    assert_contains "$stderr" "invalid time 'soon'"
    run -1 --separate-stderr rds-stress --json --local -t many
    assert_summary ".reasons == [\"invalid number 'many'\"]"
}

# The descriptors, and KiB of private memory, of both sides.
footprint() {
    local pid descriptors=() statuses=()
    for pid in $(pgrep -g "${PID[active]},${PID[passive]}"); do
        descriptors+=(/proc/"$pid"/fd/*) statuses+=("/proc/$pid/status")
    done
    echo "${#descriptors[@]} $(awk '/^RssAnon/ {sum += $2} END {print sum}' "${statuses[@]}")"
}

# reset_often TIMES: returns once every link is back, and has been through a record.
reset_often() {
    for ((i = 0; i < $1; i++)); do
        rds-stress --reset -s 127.0.0.1
    done
    wait_until 60 has_lines '"interval".*"requests_per_s":[1-9]' "$LOG" \
        $(($(grep -c '"interval".*"requests_per_s":[1-9]' "$LOG") + 20))
}

# The slack is for links that were down at the first look. A leak per reset would be 100 or more.
is_flat() {
    local now
    now=$(footprint)
    echo "descriptors and KiB: $1 before, $now now"
    ((${now% *} <= ${1% *} + 16 && ${now#* } <= ${1#* } + slack_kib))
}

@test "-T 604800 is accepted, and memory and descriptors stay flat through resets" {
    ASAN_OPTIONS+=$FORGET_FREED_MEMORY
    slack_kib=512 resets=100
    # ASan's allocator keeps a pool for each size, and itself finds the small leaks.
    ! ldd "$BIN/rds-stress" | grep -q libasan || slack_kib=2048 resets=50
    for transport in shm tcp; do
        start_pair -T 604800 -t 2 -d 4 --max-reconnects 0 --max-outage 60 --interval 10ms \
            --transport "$transport" --log "$LOG"
        reset_often 20
        before=$(footprint)
        reset_often "$resets"
        wait_until 10 is_flat "$before"
        signal active INT
        both_end_with 1 '.sent == .received and .reconnects >= 60 and .unrequested_reconnects == 0 and
            (.reasons | length == 1 and (first | contains("ended the run early")))'
    done
}
