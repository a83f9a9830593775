#!/usr/bin/env bats
# One fault, injected below rds-stress, is counted once and as what it is.

load ../lib/common
load ../lib/stress

declare -gA COUNTS=(
    [drop]='[1, 0, 0, 0]' [double]='[0, 1, 0, 0]' [delay]='[0, 0, 1, 0]'
    [flip]='[0, 0, 0, 1]' [stale]='[0, 0, 0, 1]' [truncate]='[0, 0, 0, 1]'
)

counted() {
    echo ".verdict == \"fail\" and [.lost, .duplicated, .reordered, .corrupt] == ${COUNTS[$1]}"
}

# inject FAULT OP AT STOP_AT OPTION...: the passive side has the fault. With -o it sees no acks, so
# then it is the active side that has an ack's.
inject() {
    echo "injecting: $*"
    local fault=("FAULT=$1" "FAULT_OP=$2" "FAULT_AT=$3" "FAULT_BYTE=${BYTE:-100}") active=() passive=()
    if [[ $2 == ack && $* == *-o* ]]; then active=("${fault[@]}"); else passive=("${fault[@]}"); fi
    start_passive env "${passive[@]}" "$INJECT" --json
    start active env "${active[@]}" "STOP_AT=$4" "$INJECT" --json -s 127.0.0.1 -T 60 -a 200 "${@:5}"
    both_end_with 1 "$(counted "$1")"
}

@test "a fault in mid-run fails both sides with a count of one" {
    for fault in "${!COUNTS[@]}"; do
        for op in request ack; do
            inject "$fault" "$op" 150 20000 -v -d 8
        done
    done
}

@test "a fault in the last message of a run at depth 1 is counted too" {
    for fault in "${!COUNTS[@]}"; do
        for op in request ack; do
            inject "$fault" "$op" 120 120 -v -d 1 -o
            assert_summary '.sides[1].requests_sent == 120'
        done
    done
}

@test "a loss that stalls a run at depth 1 ends it, and is counted" {
    for op in request ack; do
        inject drop "$op" 1 0 -d 1 -o --max-outage 1
        assert_summary '.reasons | any(test("no answer from 127.0.0.1:4001 since"))'
    done
    inject drop request 50 0 -d 1 --max-outage 1 --rate 1000
}

@test "damage to any field of a header is corruption and nothing else, even without -v" {
    for BYTE in 0 3 7 11 13 15 17 18 19 40 60 62; do
        inject flip request 100 2000 -d 8 -o
    done
}

@test "a run with no end stops at its first fault, and prints no average" {
    run -1 env FAULT=flip FAULT_AT=10 FAULT_BYTE=70 timeout 30 "$INJECT" --local -o -v
    assert_contains "$output" 'corrupted payload at offset 7; 1 out of 961 bytes corrupted'
    assert_contains "$output" '1 message to the passive side (127.0.0.1) was corrupt'
    [[ $output != *average* ]]
}

@test "message ids and sequence numbers pass 2^32 with no fault" {
    export FIRST_ID=$((2 ** 32 - 50))
    start_passive "$INJECT"
    run -0 env STOP_AT=5000 "$INJECT" -s 127.0.0.1 --json -v -d 16 -o
    assert_summary '.verdict == "pass" and .sent >= 5000 and .sent == .received'
}
