#!/usr/bin/env bats
# Names that have both an IPv4 and an IPv6 address. The resolver lists the IPv6 one first.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the inner shell expands its own words

load ../lib/common
load ../lib/sysfs

setup() {
    local n
    for n in 1 2; do
        ip address add "192.0.2.$n/32" dev lo
        ip address add "2001:db8::$n/128" dev lo nodad
        printf '%s\n' "192.0.2.$n both$n" "2001:db8::$n both$n"
    done >"$BATS_TEST_TMPDIR/names"
    printf '%s\n' "192.0.2.1 half" "2001:db8:1::1 half" >>"$BATS_TEST_TMPDIR/names"
    NAMED=(unshare -m sh -c 'mount --bind "$0" /etc/hosts && exec "$@"' "$BATS_TEST_TMPDIR/names")
}

# pings ADDRESS ARGUMENT...
pings() {
    run -0 --separate-stderr "${NAMED[@]}" rds-ping -c 1 -W 60 --json "${@:2}"
    assert_summary ".destination == \"$1\""
}

@test "rds-ping takes the family of its source, of a route, or of an RDMA port" {
    start_rdsd
    pings 2001:db8::2 both2
    pings 192.0.2.2 -I 192.0.2.1 both2
    pings 192.0.2.2 -I both1 192.0.2.2
    pings 192.0.2.1 half
    add_port mlx5_0 Ethernet '100 Gb/sec (4X EDR)'
    add_gid 192.0.2.2 lo
    run --separate-stderr "${NAMED[@]}" rds-ping -c 1 -W 0.2 --json both2
    assert_summary '.destination == "192.0.2.2"'
}

@test "a failed ping names the address that it did not try, and rdsd takes the one that it has" {
    ip route add 2001:db8:1::/64 dev lo
    start rdsd "${NAMED[@]}" rdsd --address half
    wait_for_output rdsd 'of 192.0.2.1,'
    run -1 "${NAMED[@]}" rds-ping -c 1 -W 0.2 both1
    assert_contains "$output" "also has the address 192.0.2.1, which was not tried"
}

@test "rds-stress reaches a passive side in either family, and --reset finds the run" {
    for listen in 0.0.0.0 2001:db8::2; do
        start passive rds-stress --wait sleep -r $listen
        wait_for_output passive waiting
        start active "${NAMED[@]}" rds-stress --wait sleep --rate 50 -s both2 -r both1 --json
        wait_for_output active '"start"'
        run -0 "${NAMED[@]}" rds-stress --reset -s both2
        assert_equal "$output" ""
        signal active INT
        finish active
        assert_summary '.verdict == "pass"'
        finish passive
    done
}

@test "a cluster uses the family that all of its hosts have" {
    printf '%s\n' both1 192.0.2.2 >"$BATS_TEST_TMPDIR/hosts"
    for rank in 0 1; do
        start "rank$rank" "${NAMED[@]}" rds-stress --hosts "$BATS_TEST_TMPDIR/hosts" --rank $rank \
            --transport tcp --wait sleep --rate 50 --round-time 0.1 --join-timeout 20 --json
    done
    finish rank0
    assert_summary '.verdict == "pass"'
}
