# The routers of the routed lab, in a test's own network namespace, with namespaces for hosts. Load it
# after common and cluster. Nodes are counted from 1, and have the addresses that they have in the lab.
# shellcheck disable=SC2154,SC2034

ROUTERS=$BATS_TEST_TMPDIR
# shellcheck source=scripts/lib/lab-routers.bash
source "$ROOT/scripts/lib/lab-routers.bash"

# host NODE, and host6 NODE: its address.
host() {
    addr "$1" "$(subnet_of "$1")"
}

host6() {
    addr6 "$1" "$(subnet_of "$1")"
}

# make_routed NODES: writes $HOSTS.
make_routed() {
    local node subnet
    for node in $(seq "$1"); do start "net$node" unshare -n sleep 3600; done
    make_routers
    for node in $(seq "$1"); do
        subnet=$(subnet_of "$node")
        wait_until 60 has_own_network "net$node"
        ip link add "to$node" up master "bridge$subnet" type veth peer name eth0 netns "${PID[net$node]}"
        in_node "$node" ip -batch - <<END
link set lo up
link set eth0 up
address add $(host "$node")/24 dev eth0
address add $(host6 "$node")/64 dev eth0 nodad
route add default via $(addr 254 "$subnet")
route add ::/0 via $(addr6 254 "$subnet")
END
        host "$node"
    done >"$HOSTS"
}

# Routers then answer every trace, as most switches would at these rates.
lift_icmp_limits() {
    local name
    for name in leaf1 leaf2 spine1 spine2; do
        in_router $name sysctl -q net.ipv4.icmp_ratemask=0 net.ipv6.icmp.ratelimit=0
    done
}

# start_responders NODE...
start_responders() {
    local node
    for node; do start_on "$node" "rdsd$node" rdsd --transport tcp; done
    for node; do wait_for_output "rdsd$node" .; done
}
