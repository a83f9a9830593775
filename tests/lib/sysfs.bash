# Builds a made-up sysfs in $SYSFS_PATH, laid out as the kernel does. It shows what the programs
# recognise and choose, and carries no RDMA traffic. Load it after common.

# add_port DEVICE[:PORT] LINK_LAYER RATE: an active port. RATE is like "100 Gb/sec (4X EDR)". The
# helpers below work on the latest port, whose folder is $PORT and whose device's is $ADAPTER.
add_port() {
    local number=1
    [[ $1 != *:* ]] || number=${1#*:}
    export SYSFS_PATH=${SYSFS_PATH:-$BATS_TEST_TMPDIR/sys}
    ADAPTER=$SYSFS_PATH/class/infiniband/${1%:*}
    PORT=$ADAPTER/ports/$number
    mkdir -p "$PORT"/{gids,gid_attrs/ndevs,counters,hw_counters} "$ADAPTER/device/net" "$SYSFS_PATH/class/net"
    echo '1: CA' >"$ADAPTER/node_type"
    echo "$2" >"$PORT/link_layer"
    echo "$3" >"$PORT/rate"
    echo '4: ACTIVE' >"$PORT/state"
    echo '5: LinkUp' >"$PORT/phys_state"
    printf -v GUID_BYTE %02x $((++PORTS_MADE))
    [[ $2 != InfiniBand ]] || echo "fe80::2:c903:0:$GUID_BYTE" >"$PORT/gids/0"
}

# add_gid IPV4 INTERFACE: the GID that a RoCE port has for an address.
add_gid() {
    local index
    index=$(find "$PORT/gids" -type f | wc -l)
    echo "::ffff:$1" >"$PORT/gids/$index"
    echo "$2" >"$PORT/gid_attrs/ndevs/$index"
}

# add_ipoib NAME [PARENT]: an IPoIB interface of the port, or a partition of PARENT.
add_ipoib() {
    local folder=$ADAPTER/device/net/$1
    mkdir "$folder"
    ln -s "$folder" "$SYSFS_PATH/class/net/$1"
    echo $((${PORT##*/} - 1)) >"$folder/dev_port"
    echo "00:00:10:49:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:$GUID_BYTE" >"$folder/address"
    [[ -z ${2-} ]] || echo "$2" >"$folder/parent"
}

# stack UPPER LOWER...: a VLAN, a macvlan or a bond on other interfaces.
stack() {
    local lower net=$SYSFS_PATH/class/net
    for lower in "${@:2}"; do
        mkdir -p "$net/$1" "$net/$lower"
        ln -s "../$lower" "$net/$1/lower_$lower"
    done
}

# set_active_member BOND MEMBER
set_active_member() {
    mkdir -p "$SYSFS_PATH/class/net/$1/bonding"
    echo "$2" >"$SYSFS_PATH/class/net/$1/bonding/active_slave"
}

# add_interface NAME [ADDRESS/PREFIX...]: a real interface of that name, with a carrier.
add_interface() {
    local address
    ip link add name "$1" type veth peer name "far$((++INTERFACES_MADE))"
    ip link set dev "far$INTERFACES_MADE" up
    ip link set dev "$1" up
    for address in "${@:2}"; do ip address add "$address" dev "$1"; done
    wait_until 30 has_carrier "$1"
}

has_carrier() {
    [[ $(ip link show dev "$1") == *'state UP'* ]]
}
