#!/usr/bin/env bats
# rds-ping --details tells the responder's delay from the rest.

load ../lib/common

@test "each round trip is split, at any size, and only with --details" {
    start_rdsd
    for size in 0 33 1m; do
        run -0 rds-ping -c 3 -f -W 60 -s $size --details --json 127.0.0.1
        assert_json 'map(select(.type == "reply") | 0 < .responder_us and .responder_us <= .rtt_us) ==
            [true, true, true]'
        assert_summary '.responder_us.max <= .rtt_us.max and .rest_us.max < .rtt_us.max'
    done
    run -0 rds-ping -c 1 -W 60 --details 127.0.0.1
    assert_contains "$output" $'\nresponder:  min '
    assert_contains "$output" $'\nthe rest:   min '
    run -0 rds-ping -c 1 -W 60 --json 127.0.0.1
    assert_json 'map(select(.type == "reply") | [.size_bytes, .responder_us]) == [[0, null]]'
}

@test "a responder that only echoes gives null" {
    start_faulty drop 0
    run -0 rds-ping -c 2 -f -W 60 --details --json 127.0.0.1
    assert_summary '.received == 2 and .responder_us == null and .rest_us == null'
    run -0 rds-ping -c 1 -W 60 --details 127.0.0.1
    assert_contains "$output" "responder:  not measured"
}

@test "damage to the reported delay is a corrupt echo" {
    start_faulty corrupt 1
    run -1 --separate-stderr rds-ping -c 1 -W 60 --details --json 127.0.0.1
    assert_summary '.corrupt == 1'
}

@test "the time that a responder waits for a CPU is its own" {
    [[ -r /proc/self/schedstat ]] || skip "this kernel keeps no scheduler statistics"
    local cpu
    cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
    start rdsd taskset -c "$cpu" rdsd --wait sleep
    wait_for_output rdsd ready
    start hog taskset -c "$cpu" sh -c 'while :; do :; done'
    chrt --batch -p 0 "${PID[rdsd]}" # on waking, it now waits for the hog's turn to end
    start ping rds-ping -i 7ms -W 60 --details --json 127.0.0.1
    wait_until 60 sh -c "test \$(grep -cE '\"responder_us\":([5-9][0-9]{2}|[0-9]{4})' $(log ping)) -ge 20"
}
