# scripts/hardware-test on node 1, which reaches node 2 through a real ssh and sshd.

BATS_TEST_TIMEOUT=1800
load ../lib/lab

export LAB_TIMEOUT=1800
REPORT=$LAB_DIR/report.txt

# Each guest's changes to /etc stay in its own memory. The keys are made for this lab alone.
setup_file() {
    lab up -t 3600
    ssh-keygen -q -t ed25519 -N '' -f "$LAB_DIR/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$LAB_DIR/user_key"
    echo "peer $(<"$LAB_DIR/host_key.pub")" >"$LAB_DIR/known_hosts"
    cat >"$LAB_DIR/sshd_config" <<END
HostKey $LAB_DIR/host_key
AuthorizedKeysFile $LAB_DIR/user_key.pub
StrictModes no
END
    cat >"$LAB_DIR/ssh_config" <<END
Host peer
    HostName $(addr 2)
    User tester
Host *
    HostKeyAlias peer
    IdentityFile $LAB_DIR/user_key
    IdentitiesOnly yes
    UserKnownHostsFile $LAB_DIR/known_hosts
    KexAlgorithms curve25519-sha256
    BatchMode yes
END
    chmod 644 "$LAB_DIR/user_key.pub"
    on 1 'mkdir -p /tmp/bin && printf "#!/bin/sh\nexec /usr/bin/ssh -F $LAB_DIR/ssh_config \"\$@\"\n" >/tmp/bin/ssh &&
        chmod +x /tmp/bin/ssh'
    on 2 'mkdir -p /run/sshd /home/tester && chown 4000 /home/tester &&
        printf "%s\n" sshd:*:4001:65534::/run/sshd:/bin/false tester:*:4000:65534::/home/tester:/bin/sh >>/etc/passwd'
}

setup() {
    start 2 sshd "$UNPACKED_IN/guest/usr/sbin/sshd" -D -e -f "$LAB_DIR/sshd_config"
    wait_until 60 grep -q listening "$(log sshd err)"
    rm -f "$REPORT"
}

# hardware_test STATUS ARGUMENT...: leaves the report in $report.
hardware_test() {
    run --separate-stderr on 1 env PATH=/tmp/bin:/usr/bin BUILD="$BUILD" "$ROOT/scripts/hardware-test" -o "$REPORT" "${@:2}"
    echo "$output"
    [[ ! -e $REPORT ]] || report=$(<"$REPORT")
    [[ $status == "$1" ]] || fail "status $status" "$stderr" "${report-}"
    assert_equal "$(on 2 'ls /home/tester; pgrep -a -u tester "^(rds|ib_)"; true')" ""
}

assert_passed() {
    assert_contains "$report" $'\nVerdict: pass\n'
    assert_equal "$(grep -c '^ok  .*(status 0' <<<"$report") $(grep -c '^ok  ' <<<"$output")" "12 12"
    for text in "Linux node1" "Linux node2" "user 4000" rxe0 "verbs on $(addr 1)" "verbs on $(addr 2)" '[       OK ]' \
        "verdict:    pass" "| verbs to $(addr 2): 64-byte messages, both directions | "; do
        assert_contains "$report" "$text"
    done
}

@test "two hosts that work give a report with conformance on each, and the benchmark between them" {
    hardware_test 0 --ssh peer --cases 'mixed_sizes*' --rows rate -n 1 "$(addr 2)"
    assert_passed
}

@test "a peer that ssh cannot log in to is named, with the remedy" {
    hardware_test 1 --ssh nobody@peer "$(addr 2)"
    assert_contains "$stderr" "ssh cannot log in to nobody@peer"
    [[ ! -e $REPORT ]]
}

# bats test_tags=long
@test "every case and every row passes, beside an rdsd that was running already" {
    start_rdsd 1
    start 2 resident sh -c "cp $BIN/rdsd /tmp/resident && exec /tmp/resident"
    wait_for_output resident ready
    hardware_test 0 --ssh peer -n 1 "$(addr 2)"
    assert_passed
    assert_contains "$report" "median round trip of 64 bytes"
    assert_contains "$report" "bytes written"
}

@test "a peer with no RDMA device gives a report that says which steps failed, and why" {
    on 2 rdma link delete rxe0
    hardware_test 1 --ssh peer --cases 'mixed_sizes*' --rows rate -n 1 "$(addr 2)"
    on 2 restore_links
    assert_contains "$report" $'\nVerdict: FAIL'
    assert_contains "$report" "ok      conformance cases 'mixed_sizes*' on $(addr 1)"
    for step in "rds-info --check on $(addr 2)" "conformance cases 'mixed_sizes*' on $(addr 2)" pings "verified messages" benchmark; do
        assert_contains "$report" "FAILED  $step"
    done
}
