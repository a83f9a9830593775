#!/usr/bin/env bats
# What a slow or dead path to some peers does to an endpoint's other links, over tcp.
# shellcheck disable=SC2154 # bats sets stderr

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/fabric

# sending_to_rdsd NODE COUNT: whether that many of the node's sockets are stuck on a large message.
sending_to_rdsd() {
    (($(in_node "$1" ss -Htn state established dport = :18636 | awk '$2 > 16384' | wc -l) >= $2))
}

@test "pingers whose large messages arrive slowly hold up no other pinger" {
    PORT_RATE=1gbit make_fabric 3
    limit_sending 1 200kbit # so that the eight messages take over 5 minutes
    start_on 0 rdsd rdsd --wait sleep
    wait_for_output rdsd .
    for pinger in {1..8}; do
        start_on 1 "slow$pinger" rds-ping --transport tcp --wait sleep -c 1 -W 100 -s 1m 192.0.2.1
    done
    wait_until 60 sending_to_rdsd 1 8
    for size in 64k 1m; do
        run -0 in_node 2 rds-ping --transport tcp --wait sleep -c 3 -f -W 15 --max-loss 0 -s "$size" 192.0.2.1
    done
    for pinger in {1..8}; do run ! has_ended "slow$pinger"; done
}
