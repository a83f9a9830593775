#!/usr/bin/env bats
# What a slow path to some peers does to an endpoint's other links, over tcp.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# has_large_messages_from COUNT: whether over 16 KiB has reached rdsd on that many sockets.
has_large_messages_from() {
    (($(in_node 0 ss -Htni state established sport = :18636 | grep -oP 'bytes_received:\K\d+' |
        awk '$1 > 16384' | wc -l) >= $1))
}

@test "pingers whose large messages arrive slowly hold up no other pinger" {
    PORT_RATE=1gbit make_fabric 3
    # Even four of the messages take half a minute. The short queue keeps the links alive.
    in_node 1 tc qdisc replace dev eth0 root tbf rate 1mbit burst 16k limit 30k
    start_on 0 rdsd rdsd --wait sleep
    wait_for_output rdsd .
    for pinger in {1..8}; do
        start_on 1 "slow$pinger" rds-ping --transport tcp --wait sleep -c 1 -W 100 -s 1m 192.0.2.1
    done
    wait_until 60 has_large_messages_from 6
    for size in 64k 1m; do
        run -0 in_node 2 rds-ping --transport tcp --wait sleep -c 3 -f -W 15 --max-loss 0 -s "$size" 192.0.2.1
    done
    for pinger in {1..8}; do run ! has_ended "slow$pinger"; done
}
