# What was written against the release keeps working, through the programs'
# options and output, and the wire protocols.

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/release

setup() {
    need_release
}

long_options_of() {
    "$1" --help | grep -oE -- '--[a-z][a-z0-9-]+' | sort -u
}

@test "each program still lists every option that the release did" {
    for program in rds-ping rds-stress rds-info rdsd; do
        old=$(long_options_of "$OLD/bin/$program")
        assert_contains "$old" --version
        assert_equal "$program lost: $(comm -23 - <(long_options_of "$NEW/bin/$program") <<<"$old")" "$program lost: "
    done
}

# The last word is a mistake, so that no program runs. A new option needs a .release to pass this.
@test "the shortest abbreviation of each option of the release is still unambiguous" {
    local program options option length
    for program in rds-ping rds-stress rdsd; do
        options=$(long_options_of "$OLD/bin/$program")
        for option in $options; do
            for ((length = 3; length < ${#option}; length++)); do
                [[ ${options//$option} == *"${option:0:length}"* ]] || break
            done
            [[ $("$OLD/bin/$program" "${option:0:length}=" --- 2>&1) != *ambiguous* ]] || continue
            [[ $("$NEW/bin/$program" "${option:0:length}=" --- 2>&1) != *ambiguous* ]] ||
                fail "$program ${option:0:length} no longer means $option"
        done
    done
}

# json_names BUILD PROGRAM OPTION...: each name in the program's output, after the type of its line.
json_names() {
    "$1/bin/$2" --json "${@:3}" | jq -r '.type as $type | paths | [$type] + map(strings) | join(".")' | sort -u
}

keeps_json_names() {
    local old
    old=$(json_names "$OLD" "$@")
    assert_contains "$old" .type
    assert_equal "$* lost: $(comm -23 - <(json_names "$NEW" "$@") <<<"$old")" "$* lost: "
}

@test "the programs still print every JSON name that the release did" {
    start_rdsd
    start sample "$OLD/tests/sample_endpoint"
    wait_for_output sample ready
    keeps_json_names rds-info -cIknrstTp --links --history
    keeps_json_names rds-ping -c 2 -f -W 60 --details 127.0.0.1
    echo 127.0.0.1 >"$HOSTS"
    keeps_json_names rds-ping -c 2 -f -W 60 --details --hosts "$HOSTS"
    keeps_json_names rds-stress --local --rate 1000 --duration 100ms --max-outage 60
}

# pings CLIENT SERVER
pings() {
    start rdsd "$2/bin/rdsd"
    wait_for_output rdsd ready
    for transport in shm tcp; do
        for size in 0 1m; do
            run -0 "$1/bin/rds-ping" --transport $transport -c 3 -f -W 60 -s $size --details --json 127.0.0.1
            assert_summary ".received == 3 and .responder_us.max > 0 and .path.transport == \"$transport\""
        done
    done
}

@test "rds-ping and rdsd work with each other's release" {
    both_ways pings
}

# stresses ACTIVE PASSIVE OPTION...
stresses() {
    start_passive "$2/bin/rds-stress" --json
    start active "$1/bin/rds-stress" --json -s 127.0.0.1 -v --duration 200ms --rate 2000 --max-outage 60 "${@:3}"
    both_end_with 0 "$CLEAN"
}

@test "rds-stress passes against the release in either role, with large messages and remote memory" {
    both_ways stresses --transport shm -t 2 -d 4 -q 100k
    both_ways stresses --transport tcp -d 2 -D 16k
}

@test "--paired against a passive side of the release is refused at once, on both sides" {
    start_passive "$OLD/bin/rds-stress"
    run -1 "$NEW/bin/rds-stress" -s 127.0.0.1 -t 2 --paired -T 1
    assert_contains "$output" '127.0.0.1 runs an older rds-stress, which has no --paired'
    finish passive
    assert_equal "$status" 1
    assert_contains "$stderr" 'install the same version on both'
}

# resets CALLER RUNNER
resets() {
    start_passive "$2/bin/rds-stress" --json
    start active "$2/bin/rds-stress" --json -s 127.0.0.1 -r 127.0.0.2 -v --rate 500 --max-outage 60 --interval 20ms
    wait_for_output active '"requests_per_s":[1-9]'
    "$1/bin/rds-stress" --reset -s 127.0.0.1
    signal active INT
    both_end_with 0 '.sent == .received and .reconnects == 1 and .unrequested_reconnects == 0'
}

@test "--reset reaches a run of the other release" {
    both_ways resets
}

# clusters EVEN ODD: the builds of the even and the odd ranks. Rank 0 leads.
clusters() {
    list_hosts 4
    PROGRAM=$1/bin/rds-stress start_ranks "0 2" "${QUICK[@]}" -v --rate 2000
    PROGRAM=$2/bin/rds-stress start_ranks "1 3" "${QUICK[@]}" -v --rate 2000
    ranks_end_with 0 "0 1 2 3"
    assert_summary "$CLEAN and .suspects == []"
    assert_pairs 0-1 0-2 0-3 1-0 1-2 1-3 2-0 2-1 2-3 3-0 3-1 3-2
}

@test "a cluster of old and new ranks passes under either leader" {
    both_ways clusters
}

# cuts_short EVEN ODD: rank 1 gets the signal. A leader of the release would call that a pass.
cuts_short() {
    local soak=("${QUICK[@]}" --pattern all-to-all --duration 8h --rate 500 --interval 20ms)
    rm -f "$BATS_TEST_TMPDIR"/rank*.log
    list_hosts 3
    PROGRAM=$1/bin/rds-stress start_ranks "0 2" "${soak[@]}"
    PROGRAM=$2/bin/rds-stress start_rank 1 "${soak[@]}"
    await_load 0 1 2
    signal rank1 HUP
    for rank in 0 1 2; do finish "rank$rank"; done
    run -1 "$NEW/bin/rds-stress" --report "$BATS_TEST_TMPDIR"/rank*.log
    assert_contains "$output" "127.0.1.1 ended the run early"
}

@test "a soak of old and new ranks that is stopped early is no pass, under either leader" {
    both_ways cuts_short
}

# changes_leader EVEN ODD: rank 0 is killed, so a leader of one build follows one of the other.
changes_leader() {
    local options=("${QUICK[@]}" --round-time 300ms --rate 500 --interval 20ms)
    rm -f "$BATS_TEST_TMPDIR"/rank*.log
    list_hosts 4
    PROGRAM=$1/bin/rds-stress start_ranks "0 2" "${options[@]}"
    PROGRAM=$2/bin/rds-stress start_ranks "1 3" "${options[@]}"
    await_load 0
    signal rank0 KILL
    ranks_end_with 1 "1 2 3"
    assert_summary '.suspects == ["127.0.1.0"]'
    assert_summary '[.pairs[] | select(.to != "127.0.1.0" and .rtt_us > 0)] | length == 6'
}

@test "a cluster of old and new ranks outlives its leader" {
    both_ways changes_leader
}

# relays CLIENT GATEWAY: a message crosses from a client of one build through a gateway of the
# other, and on the far side the builds change places. So each kind of link joins the two.
relays() {
    start near "$2/bin/rdsd" --gateway --address 127.0.0.1
    start far "$1/bin/rdsd" --gateway --address 127.0.0.5
    wait_for_output near 'gateway to kernel peers'
    wait_for_output far 'gateway to kernel peers'
    start mirror "$2/tests/rds_peer" relayed tcp 0 127.0.0.5 4000 echo
    wait_for_output mirror ^ready
    for size in 0 5000 1048576; do
        run -0 timeout 60 "$1/tests/rds_peer" relayed tcp 0 127.0.0.1 0 exchange 127.0.0.5 4000 5 $size
    done
    run -0 "$1/bin/rds-ping" --peer kernel -c 3 -f -W 60 -I 127.0.0.1 --json 127.0.0.5
    assert_summary '.received == 3'
}

@test "a gateway serves the other release's endpoints, and talks to its gateway" {
    both_ways relays
}

@test "the release's gateway is sent nothing for the endpoint's own address" {
    start near "$OLD/bin/rdsd" --gateway --address 127.0.0.1
    wait_for_output near 'gateway to kernel peers'
    run -1 timeout 60 "$NEW/tests/rds_peer" relayed tcp 0 127.0.0.1 0 exchange 127.0.0.1 4000 1 0
    assert_contains "$output" "which this older gateway cannot reach"
}
