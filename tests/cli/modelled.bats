#!/usr/bin/env bats
# Whether the windows and buffers can fill a link. Time is virtual, so no load changes a figure.
# bats file_tags=unsanitized

load ../lib/common

# share_is CONDITION GBPS ROUND_TRIP_US SENDERS BYTES [FRAME_SIZE]
share_is() {
    local share
    share=$("$BUILD/bench/modelled" "${@:2}")
    jq -en "$share | $1" >/dev/null || fail "modelled ${*:2} gave $share of the link"
}

@test "one sender fills a modelled link of 400 Gb/s, in one frame, in several and by rendezvous" {
    local bytes
    for bytes in 8192 16384 65536 1048576; do
        share_is '. >= 0.95 and . < 1' 400 10 1 "$bytes"
    done
}

@test "a sender asks for its acknowledgements before its buffer is full" {
    share_is '. >= 0.95' 400 10 1 65536 65584
}

@test "100 senders fill it" {
    share_is '. >= 0.95 and . < 1' 400 10 100 8192
    share_is '. >= 0.95 and . < 1' 400 10 100 65536
}

# 16 READs of 64 KiB in each round trip of 100 us are 0.21 of the link.
@test "the model holds a sender to what it may have in flight" {
    share_is '. > 0.1 and . <= 0.21' 400 100 1 65536
}
