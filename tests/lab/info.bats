#!/usr/bin/env bats
# rds-info on Soft-RoCE, as an ordinary user.
# shellcheck disable=SC2154

load ../lib/lab

# shows NODE FILTER OPTION...
shows() {
    on -u "$1" rds-info --json "${@:3}" | jq -es "$2" >/dev/null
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
