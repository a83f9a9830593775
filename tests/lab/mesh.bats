# The mesh over UD on two rails, and through kernel RDS. The list names only the first rail.

load ../lib/lab

LAB_OPTIONS=(-l 2)
POLL_INTERVAL=0.5

setup() {
    echo '192.0.2.[1-2]' >"$LAB_DIR/hosts"
}

# An emulated host is too slow for the default rate on two rails.
start_mesh() {
    local node
    for node in 1 2; do start_rdsd -u $node --probe "$LAB_DIR/hosts" --probe-interval 4 --verbose; done
}

# shows VIEW FILTER: on node 1.
shows() {
    prints_json "$2" on -u 1 rds-info "$1" --json 2>/dev/null
}

# await_rails TRANSPORT FIRST SECOND: their states.
await_rails() {
    wait_until 120 shows --mesh "map(select(.type == \"mesh_path\" and .transport == \"$1\")) | sort_by(.peer_port) |
        map([.port, .peer_port, .state]) == [[\"rxe0:1\", \"rxe0:1\", \"$2\"], [\"rxe1:1\", \"rxe1:1\", \"$3\"]]" ||
        fail "$(on 1 rds-info --mesh --history)"
}

@test "the mesh has one queue pair a port, and survives a flap and the removal of a device at either end" {
    start_mesh
    await_rails verbs up up
    assert_equal "$(on 1 rdma resource show qp | awk '/rdsd/ { print $2, $6 }' | sort | xargs)" "rxe0/1 UD rxe1/1 UD"
    lab cable 2 1 out
    await_rails verbs up no_answer
    lab cable 2 1 in
    await_rails verbs up up
    on 2 timeout 60 rdma link delete rxe1
    await_rails verbs up no_answer
    on 2 restore_links
    await_rails verbs up up
    on 1 timeout 60 rdma link delete rxe0
    await_rails verbs local_fault up
    on 1 restore_links
    await_rails verbs up up
    shows --history 'map(select(.event == "up" and .peer_port == "rxe1:1")) | length >= 2'
}

@test "hosts with kernel RDS are probed through it with no responder, and its resets are recorded" {
    for node in 1 2; do on $node modprobe rds_rdma; done
    start_mesh
    await_rails kernel up up
    signal rdsd2 TERM
    finish rdsd2
    on 2 timeout 60 rdma link delete rxe1
    await_rails kernel up no_answer
    wait_until 120 shows --history 'any(.event == "kernel_resets" and .resets > 0)'
    on 2 restore_links
    await_rails kernel up up
}
