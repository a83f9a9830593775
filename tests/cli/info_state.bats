#!/usr/bin/env bats
# The state directory as real programs, other users and namespaces meet it.
# shellcheck disable=SC2154

load ../lib/common
load info

needs_two_users() {
    ((REAL_UID == 0)) || skip "only root can act as two users"
}

@test "NextTX and the counters have grown once the programs have ended" {
    start_rdsd
    run -0 rds-ping -c 5 -i 10ms 127.0.0.1
    signal rdsd TERM
    finish rdsd
    assert_equal "$(rds-info -n | awk 'NR > 3 { print $1, $2, $4, $5, $6 }')" "127.0.0.1 127.0.0.1 11 11 ----"
    assert_equal "$(counter recv_ping) $(counter send_pong) $(counter conn_reset)" "5 5 0"
    shows 'length == 0' -k --links --history
}

@test "a killed peer shows as a link that is still down, with its cause" {
    start_rdsd
    start ping rds-ping -i 50ms 127.0.0.1
    wait_until 10 shows 'map(select(.state == "up")) | length == 2' --links
    signal rdsd KILL
    wait_until 10 shows 'any(.type == "link_history" and .command == "rds-ping" and .downs == 1 and .still_down)
        and any(.event == "killed" and .command == "rdsd")' --history
    signal ping INT
    finish ping
    shows 'any(.type == "link_history" and .process == "ended" and (.recovered | not))' --history
}

@test "another network namespace sees none of it" {
    start_sample
    shows 'length == 1' -k
    run -0 unshare -n rds-info -kn --history --json
    assert_equal "$output" ""
}

@test "a pid is the one that the reader's namespace knows" {
    start sample unshare -pf --kill-child "$BUILD/tests/sample_endpoint"
    wait_for_output sample ready
    shows ".[0].pid == $(pgrep -P "${PID[sample]}")" -k
    assert_equal "$(unshare -pfm --mount-proc rds-info -k | awk 'NR == 4 { print NF }')" 8
}

@test "a full file system costs rows and a warning, and never the process" {
    # shellcheck disable=SC2016
    start sample unshare -m bash -c 'mount -t tmpfs -o size=64k none "$RDS_STATE_DIR" && exec "$0" 4000' \
        "$BUILD/tests/sample_endpoint"
    wait_for_output sample ready
    RDS_STATE_DIR=/proc/${PID[sample]}/root$RDS_STATE_DIR run -0 --separate-stderr rds-info --links
    assert_contains "$stderr" "ran out of room"
    ((${#lines[@]} > 50))
    signal sample TERM
    finish sample
    assert_equal "$status" 0
}

@test "a user sees every user's endpoints, whatever their umask" {
    needs_two_users
    umask 077
    start_sample
    start other as_user "$BUILD/tests/sample_endpoint"
    wait_for_output other ready
    AS_UID=65533 run -0 as_user rds-info -k --json
    assert_json 'map(.uid) | sort == [0, 65534]'
}

@test "another user who takes the folder's name, and locks what they can, changes nothing" {
    needs_two_users
    as_user mkdir "$RDS_STATE_DIR/urds-0"
    start_sample
    assert_equal "$(ls "$RDS_STATE_DIR/urds-0")" ""
    local folder=("$RDS_STATE_DIR"/urds-0.*)
    run ! as_user flock -n "${folder[0]}/lock" true
    start locker as_user flock "${folder[0]}" flock "${folder[0]}"/*-* sh -c 'echo locked; exec sleep 100'
    wait_for_output locker locked
    # A hard link in a folder of theirs would count the endpoint twice.
    ln "${folder[0]}"/*-* "$RDS_STATE_DIR/urds-0"
    assert_equal "$(counter conn_reset)" 2
    signal sample TERM
    finish sample
    assert_equal "$status $(counter conn_reset)" "0 2"
}
