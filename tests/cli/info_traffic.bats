#!/usr/bin/env bats
# rds-info --traffic and --prometheus, on a made-up sysfs.

load ../lib/common
load info

setup() {
    make_sysfs
    set_counters counters port_{xmit,rcv}_{data,packets}
}

# set_counters FOLDER NAME...: to 1000.
set_counters() {
    local name
    for name in "${@:2}"; do echo 1000 >"$PORT/$1/$name"; done
}

# account SCRIPT: the rows for the time that it runs, in the port's folder.
account() {
    run -0 --separate-stderr rds-info --traffic --json -- sh -c "cd $PORT; $1"
    assert_equal "$stderr" ""
}

@test "the standard counters are in words of 4 bytes" {
    account 'echo 1250 >counters/port_xmit_data; echo 1007 >counters/port_rcv_packets'
    assert_json 'map([.part, .sent_bytes, .received_packets, .source]) == [["total", 1000, 7, "counters"],
        ["urds", 0, null, "endpoints"], ["nfs", 0, null, "mountstats"], ["other", 1000, null, null]]'
}

@test "without them it takes the driver's counters, and then the interface's" {
    rm "$PORT"/counters/port_*_{data,packets}
    set_counters hw_counters ip{4,6}{In,Out}{Octets,Pkts}
    account 'echo 1001 >hw_counters/ip4InOctets; echo 1020 >hw_counters/ip6InOctets'
    assert_json '.[0] | .received_bytes == 21 and .source == "hw_counters"'

    rm "$PORT"/hw_counters/ip*
    mkdir -p "$SYSFS_PATH/class/net/ib0/statistics"
    ln -s "$SYSFS_PATH/class/net/ib0/statistics" "$PORT/interface"
    set_counters interface {t,r}x_{bytes,packets}
    account 'echo 1005 >interface/tx_bytes' # IPoIB does not see RDMA
    assert_json '.[0] | .sent_bytes == null and .source == null and (.note | contains("no traffic"))'
    echo Ethernet >"$PORT/link_layer"
    account 'echo 1008 >interface/tx_bytes'
    assert_json '.[0] | .sent_bytes == 3 and .source == "interface"'
}

@test "a counter that saturates or is reset gives no figure, and says why" {
    account 'echo 4294967295 >counters/port_xmit_data'
    assert_json '.[0].sent_bytes == null and .[3].sent_bytes == null and (.[0].note | contains("saturated"))'
    account 'echo 5 >counters/port_xmit_data'
    assert_json '.[0].sent_bytes == null and .[0].received_bytes == 0 and (.[0].note | contains("reset"))'
}

@test "our messages are put down to the port with their address, or to their transport" {
    ip link add ib0 type veth peer name far
    ip address add 192.0.2.1/24 dev ib0
    start_rdsd
    account "echo 1004 >counters/port_xmit_data
        '$BUILD/tests/sample_endpoint' 3 >ready & until test -s ready; do sleep 0.1; done; kill \$!; wait
        rds-ping -f -c 5 -s 1k -W 60 --transport tcp 127.0.0.1 >/dev/null"
    assert_json 'map(select(.part == "urds")) | (.[0] | .device == "test_0" and .sent > 0) and
        (last | .transport == "tcp" and .device == null and .sent >= 5 and .sent_mean_bytes == 1024)'
}

@test "a command's output, status and signals pass through" {
    run -7 rds-info --traffic -- sh -c 'echo "$1"; exit 7' sh --json
    assert_equal "${lines[0]}" --json
    [[ ${lines[3]} =~ ^test_0:1\ total\ +0\ +0\ +0\ +0(\ +-){4}\ counters$ ]]
    run -137 rds-info --traffic -- sh -c 'kill -KILL $$'
    run -127 rds-info --traffic -- no-such-command
    assert_contains "$output" "cannot run 'no-such-command'"

    start job rds-info --traffic -- sh -c 'trap "exit 9" TERM; echo ready; while :; do sleep 0.1; done'
    wait_for_output job ready
    signal job TERM
    finish job
    assert_equal "$status" 9
    assert_contains "$output" "Traffic in the"
}

@test "intervals follow one another until a signal, and lose nothing between them" {
    start traffic rds-info --traffic 100ms --json
    wait_for_output traffic total
    replace "$PORT/counters/port_rcv_data" 1010
    wait_for_output traffic '"received_bytes":40,'
    signal traffic INT
    finish traffic
    assert_equal "$status" 0
    assert_json 'map(select(.part == "total") | .received_bytes) | length > 1 and add == 40'
}

@test "a task goes alone, and --traffic needs -- before its command" {
    for arguments in "--traffic ls" "--traffic --" "--traffic -c" "--check --prometheus" \
        "--prometheus --json" "--check --watch" "--check -- ls"; do
        read -ra words <<<"$arguments"
        run -1 rds-info "${words[@]}"
        assert_contains "$output" "see rds-info --help"
    done
}

@test "--prometheus passes promtool, with odd text in a label and with nothing to show" {
    printf '1.0 "x" \\ \033\n' >"$PORT/../../fw_ver"
    start_sample
    run -0 --separate-stderr rds-info --prometheus
    promtool check metrics <<<"$output"
    assert_equal "$(grep -v '^#' <<<"$output" | sed 's/ [0-9]*$//' | sort | uniq -d)" ""
    for line in 'urds_conn_reset_total 2' 'urds_links{state="up"} 4' \
        'urds_port_sent_bytes_total{device="test_0",port="1",source="counters"} 4000' \
        'urds_port_rate_bytes_per_second{device="test_0",port="1"} 12500000000' \
        'urds_port_errors_saturated{device="test_0",port="1",source="counters",counter="symbol_error"} 1' \
        'urds_peer_resets_total{local="192.0.2.1",remote="10.0.0.2",tos="0",transport="verbs"} 2'; do
        assert_contains "$output" $'\n'"$line"$'\n'
    done
    assert_contains "$output" 'firmware="1.0 \"x\" \\ ?"'
    stop_all
    SYSFS_PATH=/nonexistent RDS_STATE_DIR=$PORT/gids run -0 rds-info --prometheus
    promtool check metrics <<<"$output"
}
