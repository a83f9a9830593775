# AF_RDS sockets under urds-run, on this host.
load ../lib/common
load ../lib/preload

CASES=$BUILD/tests/rds_cases

@test "the socket cases pass over shm" {
    start_rdsd
    run -0 urds-run "$CASES" 127.0.0.1
    assert_cases_passed 42
}

@test "the socket cases pass over tcp, with IPv6" {
    start_rdsd
    run -0 urds-run --transport tcp "$CASES" ::1
    assert_cases_passed 42
}

@test "with --peer kernel, sockets on one address talk to each other" {
    run -0 urds-run --peer kernel "$CASES" 127.0.0.1 'messages*'
    assert_cases_passed 4
}

@test "with --peer kernel, processes on one address talk through rdsd, and a reader holds back its sender" {
    start_rdsd --gateway
    wait_for_output rdsd 'gateway to kernel peers'
    local bind="import os, socket, signal, sys
s = socket.socket(socket.AF_RDS, socket.SOCK_SEQPACKET)
s.bind(('127.0.0.1', int(sys.argv[1])))"
    start reader urds-run --peer kernel /usr/bin/python3.11 -uc "$bind
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print('ready')
signal.sigwait([signal.SIGUSR1])
for n in range(500): assert s.recvfrom(20000) == (bytes([n % 256]) * 10000, ('127.0.0.1', 4001))" 4000
    wait_for_output reader ready
    start sender urds-run --peer kernel /usr/bin/python3.11 -uc "$bind
import errno, time
for n in range(500):
    while True:
        try:
            s.sendto(bytes([n % 256]) * 10000, socket.MSG_DONTWAIT, ('127.0.0.1', 4000))
            break
        except OSError as error:
            print(errno.errorcode[error.errno])
            time.sleep(0.01)" 4001
    wait_for_output sender ENOBUFS
    signal reader USR1
    succeeds sender reader
}

@test "eight sockets fit in 8 MiB of locked memory, and move remote memory, on each modelled adapter" {
    for profile in rxe mlx5 mlx4 bnxt_re irdma hfi1; do
        for pattern in '*eight*' 'remote*'; do
            RDS_TRANSPORT=verbs FAKE_PROFILE=$profile FAKE_MEMLOCK=$((8 << 20)) \
                run -0 "$BUILD/tests/fake-bin/rds_cases" 127.0.0.1 "$pattern"
            assert_cases_passed 1
        done
    done
}

@test "over verbs, an idle child takes over its parent's socket" {
    export FAKE_FABRIC=$BATS_TEST_TMPDIR/fabric
    mkdir "$FAKE_FABRIC"
    RDS_TRANSPORT=verbs run -0 "$BUILD/tests/fake-bin/rds_cases" 127.0.0.1 '*idle_child*'
    assert_cases_passed 1
}

# tests/lab/preload.bats checks the recording against the kernel, and says how it is made.
@test "seeded calls give what they gave on Linux 6.1" {
    urds-run "$BUILD/tests/rds_transcript" 127.0.0.1 ::1 1 4 | diff "$ROOT/tests/samples/kernel_transcript.txt" -
    run -0 urds-run "$BUILD/tests/rds_transcript" 127.0.0.1 ::1 differences
    assert_contains "$output" "$OUR_DIFFERENCES"
}
