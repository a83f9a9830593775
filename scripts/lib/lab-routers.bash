# Two leaves and two spines, each a Linux router in a network namespace of its own. They spread
# flows by their ports, answer a trace from the port by which it came in, and keep the kernel's
# limits on ICMP. The hosts of leaf L are on the bridge bridge(L-1) of the caller's namespace.
# ROUTERS names the folder that has their process ids. They end with the shell that made them.

# shellcheck source=scripts/lib/lab-address.bash
source "${BASH_SOURCE[0]%/*}/lab-address.bash"

# in_router leaf1|leaf2|spine1|spine2 COMMAND...
in_router() {
    nsenter --net --target "$(<"$ROUTERS/$1.router")" "${@:2}"
}

start_router() {
    local pid deadline=$((SECONDS + 60))
    unshare -n tail --pid=$$ -f /dev/null </dev/null &>/dev/null 3>&- 4>&- 8>&- 9>&- &
    pid=$!
    disown
    echo "$pid" >"$ROUTERS/$1.router"
    while [[ /proc/$pid/ns/net -ef /proc/$$/ns/net ]] && ((SECONDS < deadline)); do sleep 0.02; done
    [[ ! /proc/$pid/ns/net -ef /proc/$$/ns/net ]] || return
    in_router "$1" sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1 \
        net.ipv{4,6}.fib_multipath_hash_policy=1 net.ipv4.icmp_errors_use_inbound_ifaddr=1 \
        net.ipv4.conf.{all,default}.rp_filter=0 net.ipv6.conf.{all,default}.accept_dad=0
}

# leaf_setup LEAF and spine_setup SPINE print commands for ip. An interface is named after its peer.
leaf_setup() {
    local spine other=$((3 - $1))
    echo "link set lo up
link set hosts up
address add $(addr 254 $(($1 - 1)))/24 dev hosts
address add $(addr6 254 $(($1 - 1)))/64 dev hosts"
    for spine in 1 2; do
        echo "link set spine$spine up
address add $(uplink_addr "$1" $spine leaf)/30 dev spine$spine
address add $(uplink_addr6 "$1" $spine leaf)/64 dev spine$spine
route add $(uplink_addr $other $spine leaf) via $(uplink_addr "$1" $spine spine)
route add $(uplink_addr6 $other $spine leaf) via $(uplink_addr6 "$1" $spine spine)"
    done
    echo "route add default nexthop via $(uplink_addr "$1" 1 spine) nexthop via $(uplink_addr "$1" 2 spine)
route add ::/0 nexthop via $(uplink_addr6 "$1" 1 spine) nexthop via $(uplink_addr6 "$1" 2 spine)"
}

spine_setup() {
    local leaf
    echo "link set lo up"
    for leaf in 1 2; do
        echo "link set leaf$leaf up
address add $(uplink_addr $leaf "$1" spine)/30 dev leaf$leaf
address add $(uplink_addr6 $leaf "$1" spine)/64 dev leaf$leaf
route add $(addr 0 $((leaf - 1)))/24 via $(uplink_addr $leaf "$1" leaf)
route add $(addr6 0 $((leaf - 1)))/64 via $(uplink_addr6 $leaf "$1" leaf)"
    done
}

make_routers() {
    local name leaf spine
    for name in leaf1 leaf2 spine1 spine2; do start_router $name || return; done
    for leaf in 1 2; do
        echo "link add bridge$((leaf - 1)) up type bridge mcast_snooping 0"
        echo "link add leaf$leaf mtu 9000 up master bridge$((leaf - 1)) type veth" \
            "peer name hosts mtu 9000 netns $(<"$ROUTERS/leaf$leaf.router")"
        for spine in 1 2; do
            echo "link add spine$spine mtu 9000 netns $(<"$ROUTERS/leaf$leaf.router") type veth" \
                "peer name leaf$leaf mtu 9000 netns $(<"$ROUTERS/spine$spine.router")"
        done
    done | ip -batch - || return
    for spine in 1 2; do spine_setup $spine | in_router spine$spine ip -batch - || return; done
    for leaf in 1 2; do leaf_setup $leaf | in_router leaf$leaf ip -batch - || return; done
}

# drop_from ROUTER PEER PERCENT: replaces the loss of what arrives from the peer.
drop_from() {
    {
        echo "add table inet $2; delete table inet $2; add table inet $2"
        echo "add chain inet $2 loss { type filter hook prerouting priority -300; }"
        if (($3 == 100)); then
            echo "add rule inet $2 loss iifname $2 drop"
        elif (($3)); then
            echo "add rule inet $2 loss iifname $2 numgen random mod 100 < $3 drop"
        fi
    } | in_router "$1" nft -f -
}

# lose_on_link LEAF SPINE PERCENT [up|down]: at random, in both directions or in one. 0 ends it.
lose_on_link() {
    [[ ${4-} == down ]] || drop_from "spine$2" "leaf$1" "$3" || return
    [[ ${4-} == up ]] || drop_from "leaf$1" "spine$2" "$3"
}
