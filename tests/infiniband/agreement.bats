# rds-info against infiniband-diags, on fat trees with planted faults.

BATS_TEST_TIMEOUT=900
load ../lib/common
load ../lib/infiniband

ours() {
    jq -r "$1" scan | sort
}

# assert_same OURS THEIRS LEAST_LINES
assert_same() {
    diff <(echo "$1") <(sort <<<"$2") || fail "ours, on the left, differ from theirs"
    (($(wc -l <<<"$1") >= $3)) || fail "too few lines: $1"
}

# Each cable from both of its ends: GUID, port, LID, name, the same of the far end, and the rate.
agrees_with_ibnetdiscover() {
    assert_same "$(jq -rs '(map(select(.type == "fabric_node")) | INDEX(.guid)) as $nodes |
        def side: .port as $number | $nodes[.guid] as $node | ($node.ports[] | select(.port == $number)) as $port |
            [$port.lid // $node.lid, .port, $port.guid // .guid] | join(" ");
        .[] | select(.type == "fabric_link") | "\(.width)x \(.speed)" as $rate | .ends | ., reverse |
        "\(.[0] | side) \($rate) \(.[1] | side) \(.[0].name) - \(.[1].name)"' scan | sort)" \
        "$(ibsim-run ibnetdiscover --ports | tr -d "'()" | awk '$7 == "-" { $1 = $7 = $8 = ""; $0 = $0; $1 = $1; print }')" "$1"
}

# Ports that are down, and the ports that could be wider or faster.
agrees_with_iblinkinfo() {
    ibsim-run iblinkinfo --line >linkinfo
    assert_same "$(ours 'select(.type == "fabric_node") | "\(.name) \(.ports[] | select(.state == "down").port)"')" \
        "$(sed -nE '/ Down\//s/^[^"]*" *([^"]*)" +[0-9]+ +([0-9]+)\[.*/\1 \2/p' linkinfo)" 4
    assert_same "$(ours 'select(.type == "summary").findings[] | select(.fault == "degraded").ends[] | "\(.name) \(.port)"')" \
        "$(sed -nE '/Could be/s/^[^"]*" *([^"]*)" +[0-9]+ +([0-9]+)\[.*/\1 \2/p' linkinfo)" 4
}

# their_errors FILE: GUID, port, counter and value, for each counter past the file's threshold.
their_errors() {
    { ibsim-run ibqueryerrors --skip-sl --threshold-file "$1" || true; } | tr -d '[]:' |
        awk '$1 == "GUID" && $4 != "ALL" { sub(/0x/, ""); for (i = 5; i < NF; i++) if ($i == "==") print $2, $4, $(i - 1), $(i + 1) }'
}

agrees_with_ibqueryerrors() {
    assert_same "$(ours 'select(.type == "fabric_node") | .guid as $guid | .ports[] |
        "\(.guid // $guid | sub("0x0*"; "")) \(.port) \(.counters | to_entries[] | "\(.key) \(.value)")"')" \
        "$(their_errors /dev/null)" 16
    # Our defaults are the figures that its sample file has in comments.
    sed -n '/Wait/!s/^#\([A-Za-z0-9]*=\)/\1/p' /etc/infiniband-diags/error_thresholds >thresholds
    echo PortXmitWait=4294967295 >>thresholds
    assert_same "$(ours 'select(.type == "summary").findings[] | select(.fault == "errors").detail |
        scan("([A-Za-z0-9]+) is ([0-9]+)") | "\(.[0]) \(.[1])"')" "$(their_errors thresholds | cut -d ' ' -f 3-)" 13
}

# agrees_with_ibtracert FROM TO
agrees_with_ibtracert() {
    local lids
    mapfile -t lids < <(for host; do jq "select(.name == \"$host mlx5_0\").ports[0].lid" scan; done)
    run --separate-stderr ibsim-run rds-info --route "$1" "$2" --json
    assert_equal "$(jq -r 'select(.type == "fabric_hop").ends | "\(.[0].port) \(.[1].port) \(.[1].lid) \(.[1].name)"' <<<"$output")" \
        "$(ibsim-run ibtracert "${lids[@]}" | sed -nE 's/^\[([0-9]+)\] -> .*\[([0-9]+)\] lid ([0-9]+)-[0-9]+ "(.*)"/\1 \2 \3 \4/p')"
    assert_json '.[-2].ends[1].name == "'"$2"' mlx5_0"'
}

plant_counters() {
    local counter value=101
    for counter in SymbolErrorCounter LinkErrorRecoveryCounter LinkDownedCounter PortRcvErrors PortRcvRemotePhysicalErrors \
        PortRcvSwitchRelayErrors PortXmitDiscards PortXmitConstraintErrors PortRcvConstraintErrors VL15Dropped PortXmitWait; do
        plant "PerformanceSet \"spine1\"[2] PortCounters.$counter=$((value++))"
    done
    plant 'PerformanceSet "leaf3"[1] PortCounters.LocalLinkIntegrityErrors=11' \
        'PerformanceSet "leaf3"[2] PortCounters.ExcessiveBufferOverrunErrors=12' \
        'PerformanceSet "node5"[1] PortCounters.SymbolErrorCounter=11' \
        'PerformanceSet "node6"[1] PortCounters.SymbolErrorCounter=10' \
        'PerformanceSet "leaf0"[1] PortCounters.PortXmitDiscards=100'
}

# agrees ENGINE PODS LEAVES HOSTS SPINES CORES. The simulator's ports support 12x HDR.
agrees() {
    local hosts=$(($2 * $3 * $4)) uplink=$(($4 + 1)) from
    start_fabric -R "$1" < <(fat_tree "${@:2}" 12xHDR | set_rate 4xHDR leaf1 "$uplink" spine0 2 | set_rate 12xFDR leaf0 2 node1 1)
    plant_counters
    ibsim-run rds-info --fabric --json >scan || (($? == 1))
    assert_summary ".hosts == $hosts and .switches == $(($2 * ($3 + $5) + $5 * $6)) and
        (.findings | map(.fault) | unique) == [\"degraded\", \"errors\"]" "$(tail -n 1 scan)"
    agrees_with_ibnetdiscover $((2 * hosts))
    agrees_with_iblinkinfo
    agrees_with_ibqueryerrors
    for from in 0 1 $((hosts / 3)) $((hosts / 2)) $((hosts - 2)); do
        agrees_with_ibtracert "node$from" "node$((hosts - 1))"
        agrees_with_ibtracert "node$((hosts - 1))" "node$from"
    done
}

@test "two tiers, 32 hosts" {
    agrees minhop 1 4 8 4 0
}

@test "three tiers, 128 hosts, with the engine for fat trees" {
    agrees ftree 8 4 4 4 4
}

# bats test_tags=long
@test "two tiers, 1,024 hosts" {
    agrees ftree 1 32 32 32 0
}

# bats test_tags=long
@test "three tiers, 1,024 hosts" {
    agrees minhop 16 8 8 8 8
}
