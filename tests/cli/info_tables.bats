#!/usr/bin/env bats
# The stock tables of rds-info, to the character, and its command line.
# shellcheck disable=SC2154

load ../lib/common
load info

# table TITLE FORMAT CELL...
table() {
    printf '\n%s\n' "$1"
    # shellcheck disable=SC2059
    printf "$2\n" "${@:3}"
}

@test "an idle host prints every section in stock order, and nothing on stderr" {
    run -0 --separate-stderr rds-info
    assert_equal "$stderr" ""
    assert_equal "$(grep ':$' <<<"$output" | tr '\n' '|')" "RDS IB Connections:|TCP Connections:|\
Counters:|RDS Sockets:|RDS Connections:|RDS Paths:|Receive Message Queue:|Send Message Queue:|\
Retransmit Message Queue:|"
    assert_equal "$(rds-info -tsrpnkcTI)" "$output"
    assert_equal "$(rds-info -n | wc -l) $(counter conn_reset)" "3 0"
}

@test "-n has one row per address pair and ToS, and IPv6 only with -a" {
    start_sample
    local rows=(LocalAddr RemoteAddr Tos NextTX NextRX Flgs
        192.0.2.1 10.0.0.2 0 5000000000011 5000000000011 --C-
        192.0.2.1 10.0.0.2 8 2 2 s-C-
        192.0.2.1 10.0.0.3 0 1 0 -c--)
    assert_equal "$(rds-info -n)" "$(table 'RDS Connections:' '%15s %15s %4s %16s %16s %4s' "${rows[@]}")"
    assert_equal "$(rds-info -na)" "$(table 'RDS Connections:' '%37s %37s %4s %16s %16s %4s' \
        "${rows[@]}" 2001:db8::1 2001:db8::2 0 5 5 --C-)"
}

@test "-I, and the columns that -o picks from -v's" {
    start_sample
    local format='%15s %15s %4s %3s %32s %32s %10s %10s'
    local head=(LocalAddr RemoteAddr Tos SL LocalDev RemoteDev SrcQPNo DstQPNo)
    local ends=(192.0.2.1 10.0.0.2) rest=(0 ::ffff:192.0.2.1 ::ffff:10.0.0.2 17 18)
    assert_equal "$(rds-info -I)" "$(table 'RDS IB Connections:' "$format" "${head[@]}" \
        "${ends[@]}" 0 "${rest[@]}" "${ends[@]}" 8 "${rest[@]}")"
    run -0 rds-info -Iv -o Send_Bytes,cache_allocs
    assert_equal "${lines[3]}" "$(printf "$format%15s%16s" "${ends[@]}" 8 "${rest[@]}" - 1.00)"
    assert_contains "${lines[2]}" " - 5000000000010.00"
    run -0 rds-info -Iv
    assert_equal "${lines[1]}" "$(printf "$format%15s%15s%15s%15s%15s%16s%16s%19s%19s" "${head[@]}" \
        'Cache Allocs' Recv_alloc_ctr Recv_free_ctr Send_alloc_ctr Send_free_ctr 'Send_bytes KiB' \
        'Recv_bytes KiB' 'R_read_bytes KiB' 'R_write_bytes KiB')$(printf %15s Tx_poll_ts_ms \
        Rx_poll_ts_ms Tx_poll_cnt Rx_poll_cnt Scq_vector Rcq_vector)"
    assert_equal "$(wc -w <<<"${lines[2]}")" 23
}

@test "-T, -k and -c" {
    start_sample
    assert_equal "$(rds-info -T)" "$(table 'TCP Connections:' '%15s %5s %15s %5s %10s %10s %10s %10s %10s' \
        LocalAddr LPort RemoteAddr RPort HdrRemain DataRemain SentNxt ExpectUna SeenUna \
        192.0.2.1 40000 10.0.0.3 5000 - - - - -)"
    assert_equal "$(rds-info -k)" "$(table 'RDS Sockets:' '%15s %5s %15s %5s %10s %10s %8s %8s %10s %16s' \
        BoundAddr BPort ConnAddr CPort SndBuf RcvBuf Inode Cong Pid Comm 192.0.2.1 4000 0.0.0.0 0 \
        4194304 1048576 "$(stat -c %i "$RDS_STATE_DIR"/*/*-*)" 0 "${PID[sample]}" sample_endpoint)"
    run -0 rds-info -c
    assert_equal "${lines[1]}" "$(printf '%32s %16s' CounterName Value)"
    assert_contains "$output" "$(printf '\n%32s %16s\n' conn_reset 2)"
    assert_contains "$output" "bytes 18446744073709551615"
}

@test "each message queue lists its own messages" {
    start_sample
    local format='%15s %5s %15s %5s %4s %16s %10s'
    local cells=(LocalAddr LPort RemoteAddr RPort Tos Seq Bytes 192.0.2.1 4000 10.0.0.2 5000)
    assert_equal "$(rds-info -rst)" "$(
        table 'Receive Message Queue:' "$format" "${cells[@]}" 0 4294967297 1048576
        table 'Send Message Queue:' "$format" "${cells[@]}" 8 4294967298 256
        table 'Retransmit Message Queue:' "$format" "${cells[@]}" 0 4294967299 0
    )"
}

# path REMOTE TOS TRANSPORT CELL...
path() {
    printf '\t%15s %15s %4s %7s\n' LocalAddr RemoteAddr Tos Trans 192.0.2.1 "${@:1:3}"
    echo
    printf '%-4s %-24s %-24s %-24s %-10s %-6s %-11s %s\n' P Connected@ Attempt@ Reset@ Attempts RDS \
        'Down(Secs)' Reason 0 "${@:4}"
    echo
}

@test "-p gives each connection's times, outage and reason" {
    start_sample
    assert_equal "$(rds-info -p)" "$(
        printf '\nRDS Paths:\n'
        path 10.0.0.2 0 verbs '01/01/26 12:01:'{03,02,00}' UTC' 3 --C- 3 'send completion error'
        path 10.0.0.2 8 verbs --- --- --- 0 s-C- --- --
        path 10.0.0.3 0 tcp --- --- --- 0 -c-- --- --
    )"
}

@test "--json has an object with a type for each row" {
    start_sample
    run -0 rds-info --json -a
    assert_json 'map(select(.type != "counter") | .type) | group_by(.) | map({(.[0]): length}) | add ==
        {ib_connection: 2, tcp_connection: 1, socket: 1, connection: 4, path: 4, message: 3}'
    assert_json 'any(.type == "connection" and .next_tx == 5000000000011)'
    assert_json 'any(.type == "path" and .tos == 8 and .down_s == null and .reset_time_s == null)'
}

@test "bad usage exits 1 and names the word" {
    run -1 --separate-stderr rds-info -h
    assert_equal "${stderr_lines[0]}" "rds-info: Invalid option '-h'"
    assert_contains "$output" "    -n connections"
    local words
    for words in --link-s -o '--links stray' '--watch soon' '--watch=0' '--json=1'; do
        # shellcheck disable=SC2086
        run -1 --separate-stderr rds-info $words
        assert_equal "$output" ""
        assert_contains "$stderr" "${words##*[ =]}'"
    done
    run -1 rds-info --watch -c
    run -0 rds-info --help
    assert_contains "$output" --history
    run -0 rds-info --version
    assert_contains "$output" "rds-info version"
}

@test "a section that fails, or output that is lost, exits 1" {
    RDS_STATE_DIR=/dev/null run -1 --separate-stderr rds-info -c
    assert_equal "$output" ""
    assert_contains "$stderr" 'rds-info: Unable to get statistics to process the "statistic counters" info request: '
    assert_contains "$stderr" "/dev/null: Not a directory"
    run -1 bash -c 'rds-info >/dev/full'
    run -1 bash -c 'rds-info --json >/dev/full'
    run -1 bash -c 'rds-info --watch >/dev/full'
}

@test "a stray operand is ignored with the stock tables, as the stock tool ignores it" {
    assert_equal "$(rds-info -I dbnode1)" "$(rds-info -I)"
    assert_equal "$(rds-info dbnode1 -I -- dbnode2)" "$(rds-info -I)"
    run -1 rds-info --links dbnode1
    assert_contains "$output" "unexpected argument 'dbnode1'"
}
