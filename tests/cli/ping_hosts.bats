#!/usr/bin/env bats
# rds-ping --hosts. Every address of 127.0.0.0/8 is a host here.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common

setup() {
    HOSTS=$BATS_TEST_TMPDIR/hosts
}

# ping_hosts STATUS ARGUMENT...
ping_hosts() {
    run "-$1" --separate-stderr timeout 100 rds-ping --hosts "$HOSTS" "${@:2}"
}

@test "each host has one row, in the file's order, and a good run says nothing on stderr" {
    start_rdsd
    printf '\xef\xbb\xbf# rack 1\r\n127.0.0.[3,2] slots=4\r\n\r\n::1, 127.0.0.3\r\n' >"$HOSTS"
    ping_hosts 0 -i 1ms -W 60
    assert_equal "$stderr" ""
    assert_equal "$(awk '{ print $1, $3, $4, $5, $NF }' <<<"$output")" "Host Trans Sent Rcvd Result
127.0.0.3 shm 3 3 ok
127.0.0.2 shm 3 3 ok
::1 shm 3 3 ok"
}

@test "hosts that are silent, unknown or unrouted fail the run, each with its cause" {
    start_rdsd --address 127.0.0.2
    printf '%s\n' 127.0.0.[2-3] no-such-host.invalid 192.0.2.9 >"$HOSTS"
    ping_hosts 1 -c 1 -W 3 --transport tcp --json
    assert_json 'map(select(.type == "host") | [.host, .verdict, .diagnosis]) == [
        ["127.0.0.2", "pass", null], ["127.0.0.3", "fail", "no_responder"],
        ["no-such-host.invalid", "fail", "unknown_host"], ["192.0.2.9", "fail", "no_route"]]'
    assert_summary '.verdict == "fail" and .hosts == 4 and .sent == 2 and .received == 1 and .lost == 1
        and .suspects == ["127.0.0.3", "no-such-host.invalid", "192.0.2.9"]'
    assert_contains "${stderr_lines[0]}" "127.0.0.3: no reply from 127.0.0.3 (transport tcp"
    assert_contains "${stderr_lines[0]}" "Start rdsd"
    assert_contains "${stderr_lines[1]}" "cannot look up host"
}

@test "1,024 hosts are pinged at once, under the usual limit on descriptors" {
    ulimit -Sn "$(ulimit -Hn)"
    start_rdsd
    echo '127.1.[0-7].[1-128]' >"$HOSTS"
    ulimit -Sn 1024
    ping_hosts 0 -c 2 -i 1ms -W 60 --max-loss 0 --transport tcp --json
    assert_json 'map(select(.type == "host" and .received == 2) | .destination) | unique | length == 1024'
    assert_summary '.received == 2048'
}

@test "silent hosts are waited for together, and -q prints only them" {
    echo '127.1.0.[1-200]' >"$HOSTS"
    ping_hosts 1 -c 1 -W 1 -q # one after another, they would outlast the 100 s
    assert_equal "$(grep -c ' 1  *0  *-  *-  *- no_' <<<"$output")" 200
    assert_contains "${lines[-2]}" "0 of 200 hosts passed"
    assert_contains "${stderr_lines[-1]}" "and 184 more"
}

@test "two names for one address both get its result" {
    start_rdsd
    printf '%s\n' 127.0.0.1 ::ffff:127.0.0.1 >"$HOSTS"
    ping_hosts 0 -c 1 -W 60 --json
    assert_json 'map([.type, .received]) == [["host", 1], ["host", 1], ["summary", 1]]'
}

@test "limits apply to each host, and a sized ping points at the MTU" {
    start_faulty limit 1000
    echo '127.0.0.[1-3]' >"$HOSTS"
    ping_hosts 1 -c 1 -W 60 --max-p99 0.001us
    assert_equal "$(grep -c ' over_limit$' <<<"$output")" 3
    ping_hosts 1 -c 1 -W 2 -s 4k
    assert_equal "$(grep -c ' mtu$' <<<"$output")" 3
}

@test "a signal ends an endless run with its rows" {
    start_rdsd
    printf '%s\n' 127.0.0.1 ::1 >"$HOSTS"
    start ping rds-ping --hosts "$HOSTS" -c 0 -i 10ms --details --json
    wait_until 60 sh -c "rds-info --links --json |
        jq -es 'map(select(.command == \"rds-ping\" and .received > 0)) | length == 2' >/dev/null"
    signal ping INT
    finish ping
    assert_equal "$status" 0
    assert_json 'length == 3 and all(.received > 0 and .responder_us.max <= .rtt_us.max)'
}

@test "a bad file is refused with its line, and so is a destination beside it" {
    printf '127.0.0.1\n\nn[3-1]\n' >"$HOSTS"
    ping_hosts 1 --json
    assert_equal "$stderr" "hosts file $HOSTS: line 3: <n[3-1]> has a range that runs backwards"
    assert_summary '.verdict == "fail" and .sent == 0'
    ping_hosts 1 127.0.0.1
    assert_contains "$stderr" "cannot go with another"
}

@test "a host that goes silent fails, however near the end, and one lost ping does not" {
    echo 127.0.0.1 >"$HOSTS"
    start_faulty stop 2
    ping_hosts 1 -c 3 -f -W 1 --json
    assert_json 'first | .received == 2 and .diagnosis == "silent"'
    assert_contains "$stderr" "no reply from 127.0.0.1 to the last 1 of 3 pings"
    stop_all
    start_faulty drop 3
    ping_hosts 0 -c 3 -f -W 1 --json
    assert_summary '.lost >= 1'
}

@test "a host that went silent also fails a run that a signal ends" {
    echo 127.0.0.1 >"$HOSTS"
    start_faulty stop 1
    start ping rds-ping --hosts "$HOSTS" -c 0 -i 0.2 --json
    wait_until 60 sh -c "rds-info --links --json |
        jq -es 'any(.command == \"rds-ping\" and .sent > 10)' >/dev/null"
    signal ping INT
    finish ping
    assert_equal "$status" 1
    assert_json 'map(select(.type == "host"))[0] | .received == 1 and .diagnosis == "silent"'
}

@test "too low a limit on descriptors is named, by the pinger and by rdsd, which raises its own" {
    echo '127.1.0.[1-100]' >"$HOSTS"
    start rdsd prlimit --nofile=64:1024 rdsd
    wait_for_output rdsd ready
    run -1 --separate-stderr prlimit --nofile=100 rds-ping --hosts "$HOSTS" --json
    assert_contains "$stderr" "open files, and the limit is 100: raise the hard limit (ulimit -Hn"
    assert_summary '.sent == 0 and .suspects == null'
    prlimit --nofile=128 rds-ping --hosts "$HOSTS" -c 1 -W 60
    assert_equal "$(<"$(log rdsd err)")" ""
    stop_all
    start rdsd prlimit --nofile=64 rdsd
    wait_for_output rdsd ready
    start ping rds-ping --hosts "$HOSTS" --transport tcp
    wait_until 60 grep -q "the limit is 64" "$(log rdsd err)"
}
