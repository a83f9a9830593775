#!/usr/bin/env bats
# rds-info on the layouts that real hosts have: which port an address is on, and its path.

load ../lib/common
load ../lib/sysfs

EDR='100 Gb/sec (4X EDR)'

check() {
    run -1 --separate-stderr rds-info --check --json
}

# reports DEVICE CHECK STATUS REGEX: the last check had such a result.
reports() {
    assert_json "any(.device == \"$1\" and .check == \"$2\" and .status == \"$3\" and (.detail | test(\"$4\")))"
}

# is_silent_on CHECK...
is_silent_on() {
    local name
    for name; do assert_json "all(.check != \"$name\")"; done
}

roce_port() {
    add_port "$1" Ethernet "$EDR"
    add_gid "${3%/*}" "$2"
    add_interface "$2" "$3"
}

@test "a partition, a renamed interface and a labelled address belong to their InfiniBand port" {
    add_port mlx5_0 InfiniBand "$EDR"
    add_ipoib ib0
    add_ipoib backup ib0
    add_interface ib0
    add_interface backup 198.51.100.1/24
    add_port mlx5_1 InfiniBand "$EDR"
    add_ipoib ibp59s0
    add_interface ibp59s0
    ip address add 203.0.113.1/24 dev ibp59s0 label ibp59s0:vip
    ip address add 203.0.113.2/24 dev ibp59s0 label ibp59s0vip
    check
    reports mlx5_0 address ok '^198.51.100.1/24 on backup$'
    reports mlx5_1 address ok '^203.0.113.1/24 on ibp59s0, 203.0.113.2/24 on ibp59s0$'
    is_silent_on route arp gid
    run -0 rds-info --devices --json
    assert_json 'map([.interface, .guid]) == [["ib0", "0x0002c90300000001"], ["ibp59s0", "0x0002c90300000002"]]'
}

@test "a container's IPoIB interface is known by its hardware address alone" {
    add_port mlx4_0:1 InfiniBand "$EDR"
    add_port mlx4_0:2 InfiniBand "$EDR"
    add_ipoib net1
    rm "$SYSFS_PATH/class/net/net1"
    mv "$ADAPTER/device/net/net1" "$SYSFS_PATH/class/net"
    add_interface net1 198.51.100.1/24
    check
    assert_json 'map(select(.check == "address") | [.port, .status]) == [[1, "warning"], [2, "ok"]]'
}

@test "the address of an IPoIB bond is on its active member, and the other stands by" {
    add_port mlx4_0 InfiniBand "$EDR"
    add_ipoib ib0
    add_port mlx4_1 InfiniBand "$EDR"
    add_ipoib ib1
    stack bondib0 ib0 ib1
    add_interface bondib0 198.51.100.1/24
    for active in 1 0; do
        set_active_member bondib0 "ib$active"
        check
        reports "mlx4_$active" address ok '^198.51.100.1/24 on bondib0'
        reports "mlx4_$((1 - active))" address ok 'stands by .* bondib0'
    done
}

@test "a RoCE port has the addresses of its VLANs and macvlans, and each needs a GID" {
    roce_port mlx5_0 eth1 192.0.2.1/24
    add_interface storage 198.51.100.1/24
    add_gid 198.51.100.1 storage
    ip link add link eth1 name pod up type macvlan
    ip address add 192.0.2.7/24 dev pod
    add_gid 192.0.2.7 pod
    add_interface eth1.30 203.0.113.1/24
    stack eth1.30 eth1
    wait_until 30 has_carrier pod
    check
    reports mlx5_0 address ok '192.0.2.1/24 on eth1, 198.51.100.1/24 on storage, 192.0.2.7/24 on pod, 203.0.113.1/24'
    assert_json 'map(select(.check == "gid").detail) == ["203.0.113.1 has no GID on this port, so RDMA cannot use it"]'
    is_silent_on route arp
}

@test "a container does not take the host's GID for its own interface of the same name" {
    add_port mlx5_0 Ethernet "$EDR"
    add_gid 198.51.100.1 eth0
    add_interface eth0 192.0.2.1/24
    check
    reports mlx5_0 address problem 'no IP address'
}

@test "a member of a RoCE bond that is down is named" {
    roce_port mlx5_bond_0 bond0 192.0.2.1/24
    stack bond0 eth2 eth3
    echo up | tee "$SYSFS_PATH"/class/net/eth{2,3}/operstate
    check
    is_silent_on bond
    echo down >"$SYSFS_PATH/class/net/eth3/operstate"
    check
    reports mlx5_bond_0 bond warning '^eth3, one of the 2'
}

set_ipv4() {
    echo "$3" >"/proc/sys/net/ipv4/conf/$1/$2"
}

@test "two ports on one subnet need ARP settings and a routing table each" {
    roce_port mlx5_0 re0 192.0.2.1/24
    roce_port mlx5_1 re1 192.0.2.2/24
    for name in all re0 re1; do
        for setting in arp_ignore arp_announce arp_filter rp_filter; do set_ipv4 "$name" "$setting" 0; done
    done
    check
    reports mlx5_0 arp warning 're1 .* arp_ignore .* 192.0.2.1,'
    reports mlx5_1 arp warning 're0 .* arp_ignore .* 192.0.2.2,'
    reports mlx5_1 route warning 'from 192.0.2.2 .* leaves by re0'
    set_ipv4 all arp_ignore 1
    check
    assert_json 'map(select(.check == "arp") | [.device, (.detail | test("arp_announce"))]) == [["mlx5_1", true]]'
    set_ipv4 re0 arp_announce 2
    set_ipv4 re1 rp_filter 1
    check
    is_silent_on arp
    reports mlx5_1 route problem 'rp_filter makes re1 ignore'
    ip route add 192.0.2.0/24 dev re1 table 11
    ip rule add from 192.0.2.2 table 11
    check
    is_silent_on arp route
    set_ipv4 all arp_ignore 0
    set_ipv4 all arp_filter 1
    check
    is_silent_on arp route
}

@test "an address whose interface is down, or whose route is missing or leads elsewhere, is a fault" {
    roce_port mlx5_0 re0 192.0.2.1/24
    add_interface office 198.51.100.1/24
    set_ipv4 all rp_filter 2
    ip route add default dev office table 7
    ip rule add from 192.0.2.1 table 7
    check
    reports mlx5_0 route warning 'leaves by office'
    ip rule add from 192.0.2.1 prohibit
    check
    reports mlx5_0 route problem 'no route leads from 192.0.2.1'
    ip link set re0 down
    check
    reports mlx5_0 route problem 're0 is set down'
}

@test "a port of a routed fabric needs a route beyond its switch" {
    roce_port mlx5_0 rail0 198.51.100.1/31
    roce_port mlx5_1 rail1 198.51.100.3/31
    check
    reports mlx5_0 route warning 'no route leads further through rail0'
    ip route add 198.51.100.0/24 table 9 nexthop via 198.51.100.0 nexthop via 198.51.100.2
    check
    is_silent_on route arp
}

@test "a link is judged by its lanes, and against ports of the same model" {
    add_port one_0 InfiniBand '10 Gb/sec (1X QDR)'
    add_port two_0 InfiniBand '50 Gb/sec (2X EDR)'
    add_port split_0 InfiniBand '100 Gb/sec (2X HDR)'
    add_port slowest_0 InfiniBand '10 Gb/sec (4X SDR)'
    add_port bnxt_re0 Ethernet '25 Gb/sec (1X EDR)'
    add_port mlx5_0 InfiniBand "$EDR"
    add_port mlx5_1 InfiniBand '56 Gb/sec (4X FDR)'
    check
    assert_json 'map(select(.check == "port") | {(.device): .status}) | add == {one_0: "problem",
        two_0: "problem", split_0: "ok", slowest_0: "warning", bnxt_re0: "ok", mlx5_0: "ok", mlx5_1: "warning"}'
    echo MT_1090120019 >"$ADAPTER/board_id"
    check
    reports mlx5_1 port ok FDR
    echo '800 Gb/sec (4X XDR)' >"$PORT/rate"
    check
    reports mlx5_1 port ok '4X XDR'
}

@test "an adapter that cannot be used, or need not be, is no problem beside a good port" {
    add_port efa_0 Unknown "$EDR"
    echo '7: unspecified' >"$ADAPTER/node_type"
    roce_port cxgb4_0 iw0 203.0.113.1/24
    echo '4: RNIC' >"$ADAPTER/node_type"
    check
    reports efa_0 port problem 'unsupported.*EFA'
    reports cxgb4_0 port problem 'unsupported.*iWARP'
    roce_port irdma0 office 198.51.100.1/24
    echo '10 Gb/sec (1X QDR)' >"$PORT/rate"
    add_port mlx5_1 Ethernet "$EDR"
    roce_port mlx5_0 re0 192.0.2.1/24
    check
    # A made-up device cannot be opened, which is a problem only on the port that tests need.
    assert_json 'map(select(.status == "problem").device // empty) | unique == ["mlx5_0"]'
}

@test "the gravest counters of a driver are errors, and routine ones are not" {
    add_port mlx5_0 Ethernet "$EDR"
    echo 4 | tee "$PORT"/hw_counters/{req_rnr_retries_exceeded,rx_icrc_encapsulated,req_cqe_flush_error}
    add_port mlx4_0 InfiniBand "$EDR"
    mkdir "$ADAPTER/hw_counters"
    echo 4 | tee {"$PORT","$ADAPTER"}/hw_counters/sq_num_tree "$ADAPTER/hw_counters/num_cqovf"
    add_port rxe0 Ethernet "$EDR"
    echo 4 >"$PORT/hw_counters/ack_deferred"
    assert_equal "$(rds-info --prometheus | sed -n 's/^urds_port_errors_total.*counter="\(.*\)"} 4$/\1/p' | xargs)" \
        'sq_num_tree num_cqovf req_rnr_retries_exceeded rx_icrc_encapsulated'
    run -0 rds-info --devices
    assert_contains "$output" 'a packet failed the end-to-end CRC'
    [[ $output != *ack_deferred* ]]
    run -0 rds-info --devices --json
    assert_json 'any(.[].counters[]; .name == "rx_icrc_encapsulated" and .points_at == "path" and .direction == "receive")'
}
