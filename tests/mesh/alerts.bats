# The mesh with a real Prometheus, the shipped rules and the default options.

BATS_TEST_TIMEOUT=2400
load ../lib/common
load ../lib/cluster
load ../lib/fabric
load ../lib/mesh
load ../lib/sysfs

# Runs each query of the dashboard, with its variables filled in as Grafana would.
check_dashboard() {
    local expression count=0 dashboard=$MONITORING/urds.dashboard.json
    while read -r expression; do
        expression=${expression//\$job/urds}
        wait_until 30 has_result "${expression//\$peer/.*}"
        count=$((count + 1))
    done < <(jq -r '.panels[].targets[].expr,
        (.templating.list[] | select(.type == "query").query | sub("label_values\\((?<series>.*), (?<name>\\w+)\\)";
            "count by (\(.name)) (\(.series)) unless on (\(.name)) vector(1)"))' "$dashboard")
    assert_equal "$count" "$(grep -oE '"expr"|label_values' "$dashboard" | wc -l)"
}

@test "three faults at once raise one alert each and none for a starved node, the dashboard shows them, and they clear" {
    add_port test_0 InfiniBand '100 Gb/sec (4X EDR)'
    echo 0 >"$PORT/counters/symbol_error"
    start_mesh 12
    starve 11
    set_cable 1 down
    lose 2 receive 4
    signal rdsd7 TERM
    expected=("UrdsNodeDown 192.0.2.2" "UrdsPortLossy 192.0.2.5 receive" "UrdsResponderStopped 192.0.2.8")
    await_alerts 60 "${expected[@]}"
    set_cable 1 up
    stop_losing
    start_member 7
    check_dashboard
    await_alerts 120
    assert_equal "$(alerts_ever 'scope="network"')" "$(printf '%s\n' "${expected[@]::2}")"
    assert_rules_ran
}

# bats test_tags=long
@test "among 32 nodes each fault raises its one alert within 60 s, and it clears" {
    start_mesh 32
    set_cable 5 down
    await_alerts 60 "UrdsNodeDown 192.0.2.6"
    set_cable 5 up
    await_alerts 60
    lose 2 send 13
    await_alerts 60 "UrdsPortLossy 192.0.2.14 send"
    stop_losing
    await_alerts 120
    signal rdsd20 STOP
    await_alerts 60 "UrdsResponderStopped 192.0.2.21"
    signal rdsd20 CONT
    await_alerts 60
    assert_equal "$(alerts_ever | wc -l)" 3
}

# bats test_tags=long
@test "thirty healthy minutes of 32 nodes, one starved of CPU, raise no alert about the network" {
    start_mesh 32
    starve 9
    sleep 1800
    has_result 'max(urds_probes_lost_total{peer="192.0.2.10"}) > 1000'
    has_result 'count(rate(urds_probes_sent_total[1m]) > 5) >= 31 * 8'
    assert_rules_ran
    echo "# dropped: $(query 'sum(urds_probes_dropped_total)' | jq -r '.[0].value[1]') of" \
        "$(query 'sum(urds_probes_sent_total)' | jq -r '.[0].value[1]'); other alerts: $(alerts_ever 'scope="host"')" >&3
    run -0 alerts_ever 'scope="network"'
    assert_equal "$output" ""
}
