# The shipped rules on made-up series, through promtool, for the faults that namespaces cannot have.
# Nodes n0 to n5 each watch all the others, on ports a and b. A fault begins after 2 minutes.

load ../lib/common

# assert_firing JQ ALERTS: the filter changes a healthy cluster, and just those fire in the next 8 minutes.
assert_firing() {
    jq -n -L "$BATS_TEST_DIRNAME" --arg rules "$ROOT/packaging/monitoring/urds.rules.yml" \
        "include \"cluster\"; healthy | $1 | promtool_test(\$rules)" >"$BATS_TEST_TMPDIR/test.yml"
    # The test expects no alert, so promtool prints those that it got.
    run promtool test rules "$BATS_TEST_TMPDIR/test.yml"
    [[ $status == 0 || $output == *got:* ]] || fail "$output"
    assert_equal "$(grep -oP '\{alertname=[^}]*' <<<"$output" | sed 's/[{,]\?[a-z_]*="//g; s/[",]//g' | sort)" "$2"
}

@test "promtool accepts the configuration, and a healthy cluster with stray drops raises nothing" {
    promtool check config "$ROOT/packaging/monitoring/prometheus.yml"
    assert_firing 'paths(true; .outbound = 0.002 | .inbound = 0.002)' ""
}

@test "a port that is down is named once, though its node is scraped and its errors rise" {
    assert_firing 'paths(.port == "b" and (.peer == "n2" or .instance == "n2"); .fault = "no_answer") | node(2; .errors = 1)' \
        "UrdsPortDown n2 b"
}

@test "a node whose own ports are down accuses nobody" {
    assert_firing 'paths(.peer == "n2"; .fault = "no_answer") | paths(.instance == "n2"; .fault = "local_fault")' "UrdsNodeDown n2"
}

@test "heavy loss both ways at one port is one alert, and loss everywhere is one too" {
    assert_firing 'paths(.port == "a" and (.peer == "n1" or .instance == "n1"); .outbound = 0.3 | .inbound = 0.2)' \
        "UrdsPortLossy both n1 a"
    assert_firing 'paths(true; .outbound = 0.02)' UrdsFabricLossy
}

@test "faults between two groups of working nodes are one alert" {
    assert_firing 'paths((.peer < "n3") != (.instance < "n3"); .fault = "no_answer")' UrdsPathsDown
    assert_firing 'paths(.peer < "n2" and .instance > "n3"; .outbound = 0.05)' UrdsPathsLossy
}

@test "a slow port is named, unless its host is as late itself" {
    assert_firing 'paths(.port == "a" and (.peer == "n4" or .instance == "n4"); .slow = true)' "UrdsPortSlow n4 a"
    assert_firing 'paths(.peer == "n4" or .instance == "n4"; .slow = true) | node(4; .lateness = 0.004)' ""
}

@test "a degraded link and rising errors are named, and so is a port that came up degraded" {
    assert_firing 'node(1; .rate = [100, 25]) | node(2; .rate = [50, 50]) | node(3; .errors = 1)' \
        $'UrdsLinkDegraded n1\nUrdsLinkDegraded n2\nUrdsPortErrors n3'
}

@test "a node that cannot probe, and a list that is refused, are named" {
    assert_firing 'paths(.instance == "n0"; .fault = "local_fault" | .port = "a") | .paths |= unique_by([.instance, .peer, .port])
        | node(1, 2; .refused = 1)' $'UrdsCannotProbe n0\nUrdsListRefused'
}

@test "a port that flaps is named, and so are its errors, but a host that stalls is not" {
    assert_firing 'paths(.port == "a" and (.peer == "n2" or .instance == "n2"); .flaps = true) | node(2; .errors = 1)' \
        $'UrdsPortErrors n2\nUrdsPortFlapping n2 a'
    assert_firing 'paths(.peer == "n2" or .instance == "n2"; .flaps = true) | node(2; .lateness = 0.02)' ""
}

@test "ports that are down are named when their watchers' ports are down too" {
    assert_firing 'paths(.port == "a"; .fault = "local_fault") | .nodes[].active = 0' "$(printf 'UrdsLinkDown n%d\n' {0..5})"
}

@test "a name that cannot be looked up is no fault of the network" {
    assert_firing 'paths(.peer == "n2"; .fault = "unknown_host")' "UrdsUnknownHost n2"
}

@test "a host that no scraped node watches, or a mesh that is not scraped, does not pass for healthy" {
    assert_firing '.paths |= map(select(.peer != "n2"))' UrdsNotWatched
    assert_firing '.paths = [] | .nodes = []' UrdsNotWatched
}
