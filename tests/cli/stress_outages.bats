#!/usr/bin/env bats
# rds-stress through resets, outages and the death of its processes.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress

TIME='[0-9]{2}:[0-9]{2}:[0-9]{2}'

# fails_naming SIDE REGEX: with the time, and leaving its port free.
fails_naming() {
    finish "$1" 20
    assert_equal "$status" 1
    assert_summary ".verdict == \"fail\" and (.reasons | any(test(\"$2\") and test(\"$TIME\")))"
    [[ $1 == active ]] || run ! is_listening
}

group_is_gone() {
    ! pgrep -g "${PID[$1]}" -r R,S,D,T >/dev/null
}

# suffers SIGNAL task|parent|group SIDE
suffers() {
    local other=active address=127.0.0.1
    [[ $3 == passive ]] || other=passive address=127.0.0.2
    start_pair -t 2 --max-outage 1
    case $2 in
    task) kill -s "$1" "$(tasks_of "$3" | head -n 1)" ;;
    parent) signal "$3" "$1" ;;
    group) kill -s "$1" -- "-${PID[$3]}" ;;
    esac
    fails_naming "$other" "$address"
    if [[ $1 == STOP && $2 != task ]]; then
        kill -CONT -- "-${PID[$3]}"
    fi
    [[ $1 == KILL && $2 != task ]] || fails_naming "$3" .
    wait_until 10 group_is_gone "$3"
    wait_until 10 group_is_gone "$other"
}

@test "a killed task fails both sides" {
    suffers KILL task active
    suffers KILL task passive
}

@test "a stopped task fails both sides" {
    suffers STOP task active
    suffers STOP task passive
}

@test "a killed parent takes its tasks along, and fails the other side" {
    suffers KILL parent active
    suffers KILL parent passive
}

@test "a stopped parent fails both sides, although its tasks could go on" {
    suffers STOP parent active
    suffers STOP parent passive
}

@test "a passive side with no requests of its own notices a frozen peer" {
    start_pair -o --max-outage 1
    kill -STOP -- "-${PID[active]}"
    fails_naming passive '127.0.0.2.*silent'
}

@test "a stall within --max-outage passes" {
    start_pair
    kill -STOP -- "-${PID[passive]}"
    sleep 1
    kill -CONT -- "-${PID[passive]}"
    signal active INT
    both_end_with 0 '.lost == 0'
}

@test "200 resets from both ends lose nothing, raise conn_reset and count against no limit" {
    for transport in shm tcp; do
        before=$(counter conn_reset)
        start_pair -d 32 --rate 0 --max-reconnects 0 --transport "$transport"
        for _ in {1..100}; do
            rds-stress --reset -s 127.0.0.1
            rds-stress --reset -s 127.0.0.2
        done
        signal active INT
        both_end_with 0 '.sent == .received and .reconnects >= 190 and .unrequested_reconnects == 0'
        assert_json 'any(.type == "link_up" and .peer == "127.0.0.2:4001" and .outage_s > 0 and
            .outage_start_s < .time_s)'
        (($(counter conn_reset) >= before + 190))
    done
}

@test "--reset leaves alone the runs to another host, port or ToS, or of another user" {
    start_pair
    for options in '-s 127.0.0.3' '-s 127.0.0.1 -p 5000' '-s 127.0.0.1 -Q 4' '-s 127.0.0.1 -r 127.0.0.9'; do
        read -ra words <<<"$options"
        run -0 rds-stress --reset "${words[@]}"
        assert_contains "$output" 'nothing to reset'
    done
    if ((REAL_UID == 0)); then
        run -1 as_user rds-stress --reset -s 127.0.0.1
        assert_contains "$output" 'belongs to another user'
    fi
    signal active INT
    both_end_with 0 '.reconnects == 0'
}

@test "a reconnect that nobody asked for fails a soak, unless --max-reconnects allows it" {
    start_passive env BREAK_AT=0 "$INJECT" --serve
    export BREAK_AT=100 STOP_AT=1000
    run -0 --separate-stderr "$INJECT" -s 127.0.0.1 -o -v
    assert_equal "$stderr" ""
    run -1 --separate-stderr "$INJECT" -s 127.0.0.1 -o -v --duration 1m
    assert_contains "$stderr" 'above --max-reconnects 0'
    run -0 "$INJECT" -s 127.0.0.1 -o -v --max-reconnects 1 --details
    [[ $output =~ 'outage: the link to 127.0.0.1:4001 was down from '.*$TIME.*' for '[0-9] ]]
}

@test "a run outlives a cut control connection" {
    start_passive rds-stress --json
    start active env CONTROL=cut "$INJECT" --json -s 127.0.0.1 -T 1 --rate 1000
    both_end_with 0 '.sent == .received'
}

@test "a run outlives a control connection that is silent past --max-outage" {
    start_passive env CONTROL=mute "$INJECT" --json
    start active rds-stress --json -s 127.0.0.1 -T 5 --rate 1000 --max-outage 2
    both_end_with 0 '.sent == .received'
}

@test "a verdict that the peer does not confirm is a failure" {
    start_passive env CONTROL=no-verdict "$INJECT"
    run -1 --separate-stderr rds-stress -s 127.0.0.1 --json --duration 100ms --max-outage 1
    assert_summary '.reasons | any(test("never confirmed the verdict"))'
}

@test "--cancel-sent-to cancels to each remote task after Ctrl-C, and after --abort-after" {
    for ending in 0:0 1:142; do
        start_passive rds-stress
        start active rds-stress -s 127.0.0.1 -t 2 --rate 100 --cancel-sent-to --abort-after "${ending%:*}"
        wait_for_output active '^tsks'
        [[ $ending != 0:0 ]] || kill -INT -- "-${PID[active]}"
        finish active
        assert_equal "$status" "${ending#*:}"
        wait_until 10 group_is_gone active
        assert_equal "$(grep -Ec '^RDS_CANCEL_SENT_TO\(127.0.0.1:400[12]\)\[[0-9]+\] took [0-9]+ msec$' "$(log active)")" 4
        finish passive
        assert_equal "$status" "${ending%:*}"
    done
}

@test "a stall that spans the end of the run counts whole against --max-outage" {
    local rule=(pref 10 ipproto tcp dport 4001 blackhole)
    ip rule add pref 100 lookup local
    ip rule del pref 0
    start_pair --transport tcp --max-outage 3s
    ip rule add "${rule[@]}"
    sleep 2
    signal active INT
    sleep 1.3
    ip rule del "${rule[@]}"
    both_end_with 1 'any(.reasons[]; test("past --max-outage"))'
}

@test "with no run to reset, --reset tries the kernel's connection to that host and ToS" {
    export KERNEL=oracle
    for options in '-s 127.0.0.2' '-s 127.0.0.2 -r 127.0.0.1 -Q 4'; do
        read -ra words <<<"$options"
        run -0 "$INJECT" --reset "${words[@]}"
        assert_equal "$output" 'reset 127.0.0.2'
    done
    for options in '-s 127.0.0.4' '-s 127.0.0.3 -Q 4' '-s 127.0.0.2 -r 127.0.0.9' '-s 127.0.0.2 --transport tcp'; do
        read -ra words <<<"$options"
        run -0 "$INJECT" --reset "${words[@]}"
        assert_contains "$output" 'nothing to reset'
    done
    KERNEL=mainline run -1 "$INJECT" --reset -s 127.0.0.2
    assert_contains "$output" "cannot reset the kernel's connection to 127.0.0.2"
}
