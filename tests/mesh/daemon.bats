# rdsd --probe and --metrics, rds-info --mesh, and rds-ping's changes, with no Prometheus.

load ../lib/common
load ../lib/cluster
load ../lib/fabric
load ../lib/sysfs

POLL_INTERVAL=0.25

# probe NODE [OPTION...]: node N has the address 192.0.2.(N+1).
probe() {
    start_on "$1" "rdsd$1" rdsd --transport tcp --probe "$HOSTS" --metrics 0.0.0.0:9636 "${@:2}"
    wait_for_output "rdsd$1" ready
}

metrics() {
    curl -sSf --noproxy '*' --max-time 20 "http://${SERVER:-192.0.2.1:9636}/metrics"
}

has_metric() {
    metrics | grep -Eq -- "$1"
}

# shows VIEW FILTER: on node 0.
shows() {
    assert_json "$2" "$(in_node 0 rds-info "$1" --json 2>/dev/null)" 2>/dev/null
}

state_is() {
    shows --mesh "any(.type == \"mesh_path\" and .peer == \"$1\" and .state == \"$2\")"
}

@test "a node tells a pulled cable from an rdsd that has ended or is stopped, and keeps the history over a restart" {
    make_nodes 5
    echo no-such-host.invalid >>"$HOSTS"
    for node in 0 1 2 3 4; do probe $node; done
    wait_until 60 shows --mesh 'map(select(.state == "up" and .rtt_us > 0)) | length == 4'
    set_cable 1 down
    signal rdsd2 KILL
    signal rdsd3 STOP
    wait_until 30 state_is 192.0.2.2 no_answer
    wait_until 30 state_is 192.0.2.3 no_responder
    wait_until 30 state_is 192.0.2.4 no_responder
    wait_until 30 state_is no-such-host.invalid unknown_host
    shows --mesh '.[0].findings | map(.hosts[]) | unique - ["192.0.2.1"] == ["192.0.2.2", "192.0.2.3", "192.0.2.4", "no-such-host.invalid"]'
    run -0 in_node 0 rds-info --mesh
    grep -Eq '^192.0.2.5 +- +eth0 +tcp +up ' <<<"$output"
    assert_contains "$output" "rdsd is not running there"
    run -0 metrics
    promtool check metrics <<<"$output"
    assert_contains "$output" 'urds_probe_up{peer="192.0.2.2",port="eth0"} 0'
    assert_contains "$output" 'urds_probe_up{peer="192.0.2.5",port="eth0"} 1'
    grep -Eq '^urds_probes_lost_total\{peer="192.0.2.2",port="eth0"\} [1-9]' <<<"$output"

    set_cable 1 up
    signal rdsd3 CONT
    wait_until 30 state_is 192.0.2.2 up
    wait_until 30 state_is 192.0.2.4 up
    shows --mesh 'map(.dropped_outbound + .dropped_inbound) | add == 0'
    signal rdsd0 TERM
    finish rdsd0
    assert_equal "$status" 0
    run -1 in_node 0 rds-info --mesh
    assert_contains "$output" "no mesh is running"
    probe 0
    wait_until 30 state_is 192.0.2.3 no_responder
    shows --history 'map(select(.peer == "192.0.2.2" and (.event | IN("down", "up")))) | map(.event) == ["down", "up"] and last.duration_s > 2'
    run -0 in_node 0 rds-info --history
    assert_contains "$output" "192.0.2.2 from eth0: up again after"
}

@test "loss is put in its direction, is a finding, and goes into the history" {
    make_nodes 2
    probe 0
    probe 1
    wait_until 60 state_is 192.0.2.2 up
    filter_arriving 1 'udp dport 18636 numgen inc mod 20 == 0 drop'
    wait_until 60 shows --mesh 'any(.lossy and .state == "up" and .dropped_outbound >= 8 and .dropped_inbound == 0)'
    shows --mesh '.[0].findings | map(.fault) == ["lossy"]'
    shows --mesh 'any(.loss_percent > 0 and .loss_percent < 20)'
    shows --history 'any(.event == "lossy" and .peer == "192.0.2.2")'
}

@test "every rail of a peer is probed, whichever the list names" {
    make_nodes 2
    for node in 0 1; do
        ip link add "second$node" up type veth peer name eth1 netns "${PID[net$node]}"
        ip address add 198.51.100.254 peer "198.51.100.$((node + 1))" dev "second$node"
        in_node $node ip -batch - <<END
link set eth1 up
address add 198.51.100.$((node + 1)) peer 198.51.100.254 dev eth1
route add 198.51.100.0/24 via 198.51.100.254
END
        export SYSFS_PATH=$BATS_TEST_TMPDIR/sys$node
        add_port rail_0 Ethernet '100 Gb/sec (4X EDR)' && add_gid "192.0.2.$((node + 1))" eth0
        add_port rail_1 Ethernet '100 Gb/sec (4X EDR)' && add_gid "198.51.100.$((node + 1))" eth1
        probe $node
    done
    wait_until 60 has_metric '^urds_probe_up\{peer="192.0.2.2",port="rail_1:1",peer_port="rail_1:1"\} 1'
    in_node 1 ip address flush dev eth1
    wait_until 30 has_metric '^urds_probe_fault\{peer="192.0.2.2",port="rail_1:1",peer_port="rail_1:1",cause="no_answer"'
    has_metric '^urds_probe_up\{peer="192.0.2.2",port="rail_0:1",peer_port="rail_0:1"\} 1'
}

@test "transport auto sends no UDP to another host, so a host without RDMA cannot pass" {
    make_nodes 2
    probe 1
    SYSFS_PATH=/nonexistent probe 0 --transport auto
    wait_until 60 state_is 192.0.2.2 local_fault
}

@test "SIGHUP takes a new list and keeps the counts, and a bad list leaves the old one" {
    make_nodes 3
    echo '192.0.2.[1-2]' >"$HOSTS"
    for node in 0 1 2; do probe $node; done
    wait_for_output rdsd2 'probing a list of 2 hosts'
    wait_until 60 shows --mesh 'any(.peer == "192.0.2.2" and .sent > 200)'
    wait_until 30 grep -q 'not in the list' "$(log rdsd2 err)"
    printf '\xef\xbb\xbf192.0.2.[1-3]\r\n' >"$HOSTS"
    signal rdsd0 HUP
    wait_until 30 state_is 192.0.2.3 up
    shows --mesh 'map(.sent | values) | max - min > 200'
    echo 'two words' >"$HOSTS"
    signal rdsd0 HUP
    wait_until 30 grep -q 'line 1.*keeping the old list of 3 hosts' "$(log rdsd0 err)"
    wait_until 30 has_metric '^urds_probe_reload_failed 1'
    wait_until 30 shows --mesh '.[0].reload_failed and (map(select(.state == "up")) | length == 2)'
}

@test "with 4,096 hosts a node has 8 paths, sends 9 probes a tick, and notes a visit that fails" {
    echo '127.1.[0-15].[0-255]' >"$HOSTS"
    start_rdsd --transport tcp --address 127.1.0.1 --probe "$HOSTS" --metrics 127.0.0.1:9636
    wait_until 60 shows_here 'any(.type == "mesh_visit")'
    SERVER=127.0.0.1:9636 run -0 metrics
    assert_equal "$(grep -c '^urds_probe_up{' <<<"$output")" 8
    (($(grep -c '^urds_probe' <<<"$output") <= 8 * 21 + 16 + 7))
    awk '/^urds_probes_sent_total|^urds_probe_visit_probes_total/ { sent += $2 } /^urds_probe_wakeups_total/ { ticks = $2 }
        END { exit !(sent > 0 && sent <= 9 * ticks) }' <<<"$output"
}

shows_here() {
    assert_json "$1" "$(rds-info --mesh --json 2>/dev/null)" 2>/dev/null
}

@test "nothing listens unless asked, and the page has what rds-info --prometheus has" {
    start_rdsd
    assert_equal "$(ss -Hltn | awk '{ sub(/.*:/, "", $4); print $4 }' | sort -u)" 18636
    stop_all
    add_port test_0 InfiniBand '100 Gb/sec (4X EDR)'
    echo 3 | tee "$PORT/counters/symbol_error" >"$PORT/hw_counters/out_of_buffer"
    start_rdsd --metrics '[::1]:0'
    address=$(grep -oP 'http://\K[^/]*' "$(log rdsd)")
    SERVER=$address run -0 metrics
    assert_equal "$output" "$(rds-info --prometheus)"
    assert_equal "$(grep -oP '^urds_port_errors_allowed.*counter="\K\w+' <<<"$output")" symbol_error
    assert_equal "$(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' "http://$address/")" 404
    assert_equal "$(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' -d x "http://$address/metrics")" 405
}

@test "scrapers that stall delay neither probes nor another scraper" {
    make_nodes 2
    probe 0
    probe 1
    wait_until 60 state_is 192.0.2.2 up
    for _ in {1..40}; do
        exec {half}<>/dev/tcp/192.0.2.1/9636 {deaf}<>/dev/tcp/192.0.2.1/9636
        printf 'GET /met' >&"$half"
        printf 'GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n' >&"$deaf"
    done
    sent=$(metrics | awk '/^urds_probes_sent_total/ { print $2 }')
    wait_until 9 shows --mesh "any(.state == \"up\" and .sent > $sent + 100)"
    in_node 1 rds-ping --datagram --transport tcp -c 3 -i 0.1 -W 5 --max-loss 0 192.0.2.1
}

@test "bad options and a bad list are refused with their cause" {
    echo 127.0.0.1 >"$HOSTS"
    while IFS='|' read -r expected options cause; do
        # shellcheck disable=SC2086 # a list of words
        run "-$expected" timeout 30 rdsd $options
        assert_contains "$output" "$cause"
    done <<END
2|--probe /nonexistent|No such file
2|--probe /dev/null|no host is listed
2|--probe-interval 1|needs --probe
2|--probe $HOSTS --probe-interval 0|from 10ms to 1m
2|--probe $HOSTS --transport shm|reaches no other host
2|--metrics 9636|use ADDRESS:PORT
2|--metrics ::1:9636|use ADDRESS:PORT
2|--metrics 127.0.0.1:65536|use ADDRESS:PORT
2|--metrics 127.0.0.1:|use ADDRESS:PORT
1|--metrics 127.0.0.1:18636|already in use
1|--metrics 192.0.2.77:9636|an address of this host
END
}

@test "the view of an rdsd that was killed, or a damaged one, is not shown as current" {
    echo 127.0.0.1 >"$HOSTS"
    start_rdsd --probe "$HOSTS"
    wait_until 60 shows_here '.[0].hosts == 1'
    assert_contains "$(rds-info --mesh)" "Nothing is probed yet"
    stop_all
    note=$(echo "$RDS_STATE_DIR"/urds-*/*.mesh)
    sed -i -E 's/"time_s":[0-9.]+/"time_s":1000/' "$note"
    run -1 rds-info --mesh
    assert_contains "$output" "was killed or is stopped"
    echo '[{"type":' >"$note"
    run -1 rds-info --mesh
    assert_contains "$output" damaged
}

@test "rds-ping --hosts with no count reports each change once, as it happens" {
    make_nodes 3
    for node in 1 2; do start_on $node "rdsd$node" rdsd && wait_for_output "rdsd$node" ready; done
    printf '%s\n' '192.0.2.[2-3]' no-such-host.invalid >"$HOSTS"
    start_on 0 text rds-ping --transport tcp -c 0 -i 0.2 -W 3 --hosts "$HOSTS"
    start_on 0 json rds-ping --transport tcp -c 0 -i 0.2 -W 3 --hosts "$HOSTS" --json --datagram
    wait_for_output text 'no-such-host.invalid is untested'
    signal rdsd1 STOP
    wait_for_output text '^[-0-9]+ [:0-9]+ 192.0.2.2 is down: .'
    wait_for_output json '"down"'
    signal rdsd1 CONT
    wait_for_output text '192.0.2.2 is up again after'
    wait_for_output json '"up"'
    signal json INT
    finish json
    assert_json 'map(select(.type == "change") | [.host, .state]) ==
        [["no-such-host.invalid", "untested"], ["192.0.2.2", "down"], ["192.0.2.2", "up"]] and last.type == "summary"'
    assert_equal "$(wc -l <"$(log text)")" 3
}
