# Soaks on this host. SOAK_SECONDS sets the length of each.

: "${SOAK_SECONDS:=300}"
BATS_TEST_TIMEOUT=$((SOAK_SECONDS + 300))
load ../lib/common
load ../lib/stress

# soaks TRANSPORT: verified traffic, with remote memory, while its links are reset every second.
soaks() {
    local end resets=0
    start_pair -t 2 -d 8 -q 20k -D 8k --max-reconnects 0 --max-outage 60 --transport "$1"
    for ((end = SECONDS + SOAK_SECONDS; SECONDS < end; resets++)); do
        rds-stress --reset -s 127.0.0.1
        sleep 1
    done
    signal active INT
    both_end_with 0 '.sent > 0 and .sent == .received and [.lost, .duplicated, .reordered, .corrupt] == [0, 0, 0, 0]
        and .unrequested_reconnects == 0 and .reconnects >= '"$resets"
}

@test "a soak over shm loses nothing through a reset every second" {
    soaks shm
}

@test "a soak over tcp loses nothing through a reset every second" {
    soaks tcp
}
