#!/usr/bin/env bats
# rds-info on Soft-RoCE, as an ordinary user.
# shellcheck disable=SC2154

load ../lib/lab

# shows NODE FILTER OPTION...
shows() {
    prints_json "$2" on -u "$1" rds-info --json "${@:3}"
}

start_pinging() {
    start_rdsd 2
    start 1 ping rds-ping -i 50ms "$(addr 2)"
    wait_until 30 shows 1 'any(.state == "up" and .received > 0)' --links
    wait_until 30 shows 2 'any(.state == "up")' --links
}

interface_of() {
    on "$1" rds-info --devices --json | jq -r .interface
}

@test "--devices shows the port, its MTU, its GIDs and its error counters" {
    run -0 --separate-stderr on -u 1 rds-info --devices --json
    assert_equal "$stderr" ""
    assert_json ".[0] | .state == \"ACTIVE\" and .link_layer == \"Ethernet\" and .mtu >= 1024 and
        .interface != null and any(.gids[]; .gid == \"::ffff:$(addr 1)\" and .type == \"RoCE v2\") and
        any(.counters[]; .name == \"retry_exceeded_err\" and .kind == \"error\")"
}

@test "both nodes show the same queue pairs, and counts that grow" {
    start_pinging
    local here there
    here=$(on -u 1 rds-info -I | awk 'NR > 3 { print $1, $2, $5, $6, $7, $8 }')
    there=$(on -u 2 rds-info -I | awk 'NR > 3 { print $2, $1, $6, $5, $8, $7 }')
    assert_contains "$here" "$(addr 1) $(addr 2) ::ffff:$(addr 1) ::ffff:$(addr 2) "
    assert_equal "$here" "$there"
    wait_until 30 shows 1 ".[0].next_tx > $(on 1 rds-info -n --json | jq .next_tx)" -n
}

@test "--check passes a ready host, and names what is wrong with one that is not" {
    start_rdsd 1
    run -0 --separate-stderr on -u 1 rds-info --check --json
    assert_equal "$stderr" ""
    assert_json 'map(.check) == ["port", "mtu", "address", "endpoint", "rdsd", "memlock", "kernel", null]
        and all(.[:-1][]; .status == "ok" or (.check == "memlock" and (.detail | contains("links fit")))) and last.ready'
    run -1 on -u 2 rds-info --check --json
    assert_json 'map(select(.status == "problem") | [.check, .device]) == [["rdsd", "rxe0"]]'
    run -1 on -u 1 'ulimit -l 64; rds-info --check --json'
    assert_json 'map(select(.status == "problem") | .check) == ["endpoint", "memlock"]'
}

# Each message is 16 packets, which have 58 bytes of Ethernet, IP, UDP and RoCE headers each.
# The long timeout keeps a slow guest from sending any twice.
@test "--traffic around ib_send_bw is within 5% of its bytes on the wire" {
    local options=(-d rxe0 -x 1 -s 65536 -m 4096 -n 100 -t 1 --qp-timeout 21 --events -F)
    start 2 server ib_send_bw "${options[@]}"
    wait_until 60 on 2 'ss -ltn | grep -q :18515'
    run -0 --separate-stderr on 1 rds-info --traffic --json -- \
        sh -c "ib_send_bw ${options[*]} $(addr 2) >&2"
    assert_json 'INDEX(.part) | (.total.sent_bytes / (100 * 16 * (4096 + 58)) - 1 | fabs) < 0.05 and
        (.total.sent_packets / (100 * 16) - 1 | fabs) < 0.05 and .total.source == "interface" and
        .other.sent_bytes == .total.sent_bytes and .urds.sent == 0 and .nfs.sent == 0'
}

@test "a port that goes down shows in --watch at once, and in --history after a kill" {
    start_pinging
    local interface
    interface=$(interface_of 1)
    start -u 1 watch rds-info --watch 1h
    wait_for_output watch 'links up'
    on 1 ip link set "$interface" down
    wait_for_output watch 'is now DOWN'
    wait_for_output watch 'rds-ping.* over verbs .*: down: '
    on 1 restore_links
    wait_for_output watch 'is now ACTIVE'
    wait_for_output watch 'up again after'
    signal ping KILL
    finish ping
    shows 1 'any(.type == "link_history" and .process == "killed" and .downs >= 1 and .down_s > 0 and .reason != null)' --history
    shows 1 '.[0].resets >= 1 and .[0].stock_reason != null' -p
}

@test "--watch does not hold up the removal of a device" {
    local interface device
    interface=$(interface_of 1)
    device=$(on 1 rds-info --devices --json | jq -r .device)
    start -u 1 watch rds-info --watch
    wait_for_output watch 'links up'
    on 1 timeout 20 rdma link delete "$device"
    wait_for_output watch "$device:1 was removed"
    on 1 rdma link add "$device" type rxe netdev "$interface"
    wait_for_output watch "$device:1 appeared"
}

# An NFS 4 server over RDMA on node 2, with the kernel's caches filled in as mountd would.
serve_nfs() {
    on 2 'set -e; modprobe -a nfsd rpcrdma; mkdir -p /tmp/export /var/lib/nfs/v4recovery
        mount -t tmpfs none /tmp/export; mount -t tmpfs none /var/lib/nfs/v4recovery
        mount -t nfsd none /proc/fs/nfsd; cd /proc/fs/nfsd; echo -3 +4 >versions
        echo rdma 20049 >portlist; echo 2 >threads; echo Y >v4_end_grace; cd /proc/net/rpc
        echo "nfsd $(addr 1) 2147483647 lab" >auth.unix.ip/channel
        echo "lab /tmp/export 2147483647 9218 65534 65534 0" >nfsd.export/channel
        echo "lab 1 \x00000000 2147483647 /tmp/export" >nfsd.fh/channel'
}

# This one comes last, since it leaves the mount and the server to the end of the lab.
@test "--traffic and --prometheus tell our messages and NFS over RDMA from the rest" {
    start_rdsd 2
    serve_nfs
    on 1 'set -e; modprobe -a nfsv4 rpcrdma; mkdir -p /tmp/nfs /tmp/again
        mount -i -t nfs4 -o "vers=4.1,proto=rdma,port=20049,addr=$(addr 2)" "$(addr 2):/" /tmp/nfs
        mount --bind /tmp/nfs /tmp/again'
    run -0 --separate-stderr on 1 rds-info --traffic --json -- sh -c "
        rds-ping -f -c 16 -s 64k -W 60 $(addr 2) >/dev/null &&
        dd if=/dev/zero of=/tmp/nfs/file bs=256k count=8 oflag=direct &&
        dd if=/tmp/nfs/file of=/dev/null bs=256k count=4 iflag=direct"
    assert_json 'INDEX(.part) | all(.[]; .device == "rxe0") and
        (.urds | [.sent, .received, .sent_bytes, .received_mean_bytes]) == [16, 16, 1048576, 65536] and
        (.nfs.sent_bytes / 2097152 - 1 | fabs) < 0.05 and (.nfs.received_bytes / 1048576 - 1 | fabs) < 0.05 and
        .other.sent_bytes > 0 and .other.sent_bytes == .total.sent_bytes - .urds.sent_bytes - .nfs.sent_bytes'
    run -0 on -u 1 rds-info --prometheus
    promtool check metrics <<<"$output"
    assert_contains "$output" 'urds_payload_sent_bytes_total{device="rxe0",port="1",transport="verbs"} 1048576'
    assert_contains "$output" 'urds_nfs_sent_bytes_total{device="rxe0",port="1",mountpoint="/tmp/again"'
}
