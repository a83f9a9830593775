#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common

# status_sum FIELD: over the threads of rdsd.
status_sum() {
    awk -v field="$1:" '$1 == field { sum += $2 } END { print sum }' /proc/"${PID[rdsd]}"/task/*/status
}

peak_memory_kib() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/${PID[rdsd]}/status"
}

@test "it prints one ready line, and exits 0 on SIGTERM with nothing on stderr" {
    start_rdsd
    rds-ping -c 1 127.0.0.1
    signal rdsd TERM
    finish rdsd
    assert_equal "$status" 0
    assert_equal "${#lines[@]}" 1
    assert_contains "$output" "ready on port 18636 of every address, over "
    assert_equal "$stderr" ""
}

@test "it needs no privileges, and answers other users" {
    start rdsd as_user rdsd
    wait_for_output rdsd ready
    rds-ping -c 1 127.0.0.1
}

@test "it answers on an address that was added after it started" {
    start_rdsd
    ip address add 192.0.2.7/32 dev lo
    rds-ping -c 1 192.0.2.7
    rds-ping -c 1 --transport tcp 192.0.2.7
}

@test "--address and --transport narrow what it answers" {
    ip address add 192.0.2.7/32 dev lo
    start_rdsd --address 192.0.2.7 --transport tcp
    assert_equal "$(<"$(log rdsd)")" "rdsd: ready on port 18636 of 192.0.2.7, over tcp"
    run -0 rds-ping -c 1 --transport tcp 192.0.2.7
    run -1 rds-ping -c 1 -W 0.2 --transport tcp 127.0.0.1
    run -1 rds-ping -c 1 -W 0.2 --transport shm 192.0.2.7
}

@test "the ready line does not claim verbs for an address without it" {
    start_rdsd --address 127.0.0.1
    assert_contains "$(<"$(log rdsd)")" "over shm and tcp (no usable RDMA device)"
}

@test "a second rdsd says that one is running" {
    start_rdsd
    run -1 timeout 30 rdsd
    assert_contains "$output" "another rdsd"
}

@test "a pinger that never reads neither holds up others nor fills its memory" {
    ASAN_OPTIONS+=$FORGET_FREED_MEMORY start_rdsd
    start first "$BUILD/tests/deaf_pinger" 127.0.0.1 1000 65536
    wait_for_output first sent
    before=$(peak_memory_kib)
    start second "$BUILD/tests/deaf_pinger" 127.0.0.1 4000 65536 # 250 MiB
    wait_for_output second sent
    # A little over 2 MiB of replies, the 4 MiB of unread pings that all share, and the link's rings.
    echo "KiB with one such pinger: $before; with two: $(peak_memory_kib)"
    (($(peak_memory_kib) - before < 12 * 1024))
    run -0 rds-ping -c 20 -f -s 1m -W 30 --max-loss 0 127.0.0.1
    (($(peak_memory_kib) - before < 16 * 1024))
    assert_contains "$(<"$(log rdsd err)")" "dropping replies to 127.0.0.1:"
}

@test "a pinger that leaves before its reply is no cause for complaint" {
    start_rdsd
    start ping rds-ping -i 10ms -W 50ms --details 127.0.0.1
    wait_for_output ping usec
    signal rdsd STOP
    : >"$(log ping)"
    wait_for_output ping timeout
    signal ping INT
    finish ping
    signal rdsd CONT
    rds-ping -c 1 127.0.0.1
    assert_equal "$(<"$(log rdsd err)")" ""
}

@test "closing an idle link costs a slow pinger nothing" {
    start_rdsd --idle-close 100ms
    run -0 rds-ping -c 2 -i 1.5 --max-loss 0 --json 127.0.0.1
    assert_json 'map(select(.type == "link_up")) | length == 2'
    assert_summary '.reconnects == 0'
}

@test "it sleeps when nobody pings" {
    start_rdsd
    rds-ping -c 100 -f -q 127.0.0.1
    sleep 0.5
    wakeups=$(status_sum voluntary_ctxt_switches)
    ticks=$(awk '{ print $14 + $15 }' "/proc/${PID[rdsd]}/stat")
    sleep 2
    (($(status_sum voluntary_ctxt_switches) - wakeups <= 30))
    (($(awk '{ print $14 + $15 }' "/proc/${PID[rdsd]}/stat") - ticks <= 1))
}

@test "bad usage exits 2 and says why" {
    run -2 rdsd --idle-close never
    assert_contains "$output" "Bad --idle-close <never>"
    run -2 rdsd 127.0.0.1
    assert_contains "$output" "--address"
    run -1 rdsd --address 192.0.2.7
    assert_contains "$output" "192.0.2.7"
}

is_ready_or_ended() {
    [[ -s $(log rdsd) ]] || has_ended rdsd
}

# Each thread gets a stack of 256 MiB, so each step leaves room for at most one more.
# bats test_tags=unsanitized
@test "--probe fails, and never says that it is ready, if any of its threads cannot start" {
    local mib refusals=
    echo '127.0.0.[1-2]' >"$BATS_TEST_TMPDIR/hosts"
    for ((mib = 128; mib <= 4096; mib += 128)); do
        MALLOC_ARENA_MAX=1 start rdsd prlimit --stack=$((256 << 20)) --as=$((mib << 20)) \
            rdsd --transport tcp --probe "$BATS_TEST_TMPDIR/hosts"
        wait_until 60 is_ready_or_ended
        [[ ! -s $(log rdsd) ]] || break
        finish rdsd
        assert_equal "$status" 1
        refusals+=$stderr
    done
    assert_contains "$(<"$(log rdsd)")" ready
    assert_contains "$refusals" "cannot start the thread with which --probe sends"
}
