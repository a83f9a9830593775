# Faults of the fabric and of processes, under rds-stress -v. Each has one right verdict.

load ../lib/lab
load ../lib/lab_stress

LAB_OPTIONS=(-t 2400)
export BATS_TEST_TIMEOUT=1200 LAB_TIMEOUT=1200
RESUME_LIMIT_S=2
MEMORY_SLACK_KIB=512

teardown() {
    [[ $BATS_TEST_COMPLETED ]] || { on 1 rds-info --history && on 2 rds-info --history; } || true
    stop_all
    lab switch ip link set tap2.0 mtu 9000
    lab cable 2 0 in
    # Soft-RoCE's connection manager goes deaf if a connected process ends while its port is down.
    on 1 'rdma link delete rxe0; restore_links'
    on 2 'rdma link delete rxe0; tc qdisc del dev eth0 clsact 2>/dev/null; restore_links'
}

# Prints a side's descriptors, queue pairs, connection ids, and KiB of private memory. It uses builtins
# where it can, since a saturated guest takes seconds to start a process.
footprint() {
    on "$1" "parent=$(pid_of "stress$1")"'
        read -ra tasks <"/proc/$parent/task/$parent/children"
        ((${#tasks[@]})) || exit
        for pid in "$parent" "${tasks[@]}"; do
            descriptors+=(/proc/"$pid"/fd/*)
            [[ $(<"/proc/$pid/status") =~ RssAnon:[[:space:]]+([0-9]+) ]] || exit
            kib=$((kib + BASH_REMATCH[1]))
        done
        [[ $(rdma resource show) =~ ( qp [0-9]+ cm_id [0-9]+) ]] || exit
        echo "${#descriptors[@]}${BASH_REMATCH[1]} $kib"'
}

begin_run() {
    start_stress -v -t 1 -d 8 "$@"
    await_traffic
    before[1]=$(footprint 1)
    before[2]=$(footprint 2)
}

# Every command takes seconds in a saturated guest, so only one test of each kind of fault saturates it.
begin_paced_run() {
    begin_run --rate 100 "$@"
}

is_flat() {
    local now was=${before[$1]}
    now=$(footprint "$1") || return
    echo "node $1 had $was KiB, and has $now KiB"
    [[ ${now% *} == "${was% *}" ]] && ((${now##* } <= ${was##* } + MEMORY_SLACK_KIB))
}

# survives [FILTER]: traffic flows again, nothing has leaked, and both sides pass.
survives() {
    await_traffic
    wait_until 10 is_flat 1
    wait_until 10 is_flat 2
    signal stress1 INT
    assert_both_pass "$@"
}

# outage NODE BREAK [MEND]: three seconds of it. Sets $returned, by that node's clock.
outage() {
    returned=$(on "$1" "set -e; $2; sleep 3; ${3:-restore_links}; echo \$EPOCHREALTIME")
}

# That node's side reported the outage with its peer and length, and a prompt end to it.
assert_outage_reported() {
    assert_json "map(select(.type == \"link_up\" and .outage_s)) | first |
        (.peer | startswith(\"$(addr $((3 - $1))):\")) and .outage_s > 1 and
        .outage_start_s < $returned and .time_s - $returned < $RESUME_LIMIT_S" "$(<"$(log "stress$1")")"
}

# assert_history NODE REGEX: an ordinary user can still read the cause.
assert_history() {
    run -0 on -u "$1" rds-info --history
    [[ $output =~ $2 ]] || fail "expected node $1's history to match: $2"
}

task_of() {
    on "$1" pgrep -P "$(pid_of "stress$1")"
}

leaves_nothing_on() {
    [[ $(on "$1" 'pgrep -x -r R,S,D,T rds-stress; rdma resource show cm_id; ss -Hlt') == "" ]]
}

link_goes_down_on() {
    outage "$1" "ip link set eth0 down"
    survives '.reconnects >= 1'
    assert_outage_reported "$1"
    assert_history "$1" "local port down"
    assert_history $((3 - $1)) "status 12"
}

@test "the active side's link is down for 3 s: pass" {
    begin_run
    link_goes_down_on 1
}

@test "the passive side's link is down for 3 s: pass" {
    begin_paced_run
    link_goes_down_on 2
}

# Node 2's cable is out for three seconds. $returned is just before it goes back in.
cable_outage() {
    lab cable 2 0 out
    returned=$(on 2 'sleep 3; echo $EPOCHREALTIME')
    lab cable 2 0 in
}

@test "a cable is out for 3 s: pass, with the outage reported" {
    begin_paced_run
    cable_outage
    survives '.reconnects >= 1'
    assert_outage_reported 2
    assert_history 2 "local port down"
}

@test "an outage with --max-reconnects 0: fail on both sides, with nothing lost" {
    begin_paced_run --max-reconnects 0
    cable_outage
    await_traffic
    signal stress1 INT
    for node in 1 2; do
        assert_fails "$node" "above --max-reconnects 0"
        assert_fails "$node" "rxe0:1 of node2 counted errors .*link_downed"
        assert_summary '.lost == 0 and .sent == .received'
    done
}

@test "a link that stays down past --max-outage: fail on both sides, each naming the other" {
    begin_paced_run --max-outage 3s
    on 2 ip link set eth0 down
    assert_fails 1 "$(addr 2).*--max-outage"
    assert_fails 2 "$(addr 1).*--max-outage"
}

@test "a port flaps and its GID changes index: pass, with the outage reported" {
    local index='grep -ls ffff:c000:0202 /sys/class/infiniband/rxe0/ports/1/gids/*; true' was
    was=$(on 2 "$index")
    begin_paced_run
    outage 2 "ip link set eth0 down; ip address del $(addr 2)/24 dev eth0" \
        "ip address add $(addr 200)/32 dev eth0; remove_stopped_device 0; ip link set eth0 up; restore_links"
    survives '.reconnects >= 1'
    [[ $(on 2 "$index") == */gids/* && $(on 2 "$index") != "$was" ]]
    assert_outage_reported 2
    assert_history 2 "local port down"
    on 2 ip address del "$(addr 200)/32" dev eth0
}

device_is_removed_on() {
    outage "$1" "timeout 10 rdma link delete rxe0"
    survives '.reconnects >= 1'
    assert_outage_reported "$1"
    assert_history "$1" "local device removed"
}

@test "the active side's device is removed and added again: pass" {
    begin_paced_run
    device_is_removed_on 1
}

@test "the passive side's device is removed and added again: pass" {
    begin_run
    device_is_removed_on 2
}

# impaired RULE...: traffic goes on under the rule, in both directions, and the hardware noticed.
impaired() {
    local disorder='cat /sys/class/infiniband/rxe0/ports/1/hw_counters/out_of_seq_request' was
    was=$(on 2 "$disorder")
    begin_run -q 16k --max-outage 60
    on 1 netem 0 "$@"
    on 2 netem 0 "$@"
    await_traffic "$MESSAGES"
    on 1 netem 0 off
    on 2 netem 0 off
    survives
    (($(on 2 "$disorder") > was))
}

@test "1% of packets are lost: pass" {
    MESSAGES=1000 impaired loss 1%
}

@test "10% of packets are lost: pass" {
    MESSAGES=200 impaired loss 10%
}

@test "packets are delayed and reordered: pass" {
    MESSAGES=100 impaired delay 10ms 2ms reorder 10%
}

@test "the two ends have unequal MTUs: pass, on the smaller" {
    on 2 ip link set eth0 mtu 1500
    start_stress -v -q 16k -T 1
    assert_both_pass '.path.mtu == 1024 and .reconnects == 0'
}

@test "a switch drops only large packets: fail, pointing at the MTU" {
    lab switch ip link set tap2.0 mtu 1500
    start_stress -v -q 16k -T 20 --max-outage 5s
    assert_fails 1 "MTU"
    assert_fails 2 "MTU"
}

@test "retries run out while IP ping works: fail, with the status, path and what to check" {
    begin_paced_run --max-outage 5s
    on 2 'tc qdisc add dev eth0 clsact && tc filter add dev eth0 ingress protocol ip u32 \
        match ip protocol 17 0xff match ip dport 4791 0xffff action drop'
    on 1 ping -c 1 -W 5 "$(addr 2)"
    local words="status 12 .transport retry counter exceeded.*check"
    assert_fails 2 "$(addr 1).*rxe0 port 1, GID ::ffff:$(addr 2).*$words"
    assert_history 2 "status 12"
    # Node 1 can still hear, so node 2's hang-up may come before its own retries run out.
    assert_fails 1 "$(addr 2).*rxe0 port 1, GID ::ffff:($(addr 1)|$(addr 2)).*$words"
}

@test "200 resets in one run: pass, and each is counted" {
    begin_paced_run --rate 50
    on 1 "for reset in {1..200}; do rds-stress --reset -s $(addr 2) || exit; done"
    survives '.reconnects == 200 and .unrequested_reconnects == 0'
    assert_equal "$(counter 1 conn_reset)" 200
    assert_history 1 "reset on request"
}

@test "a task is stopped for 3 s: pass" {
    begin_run
    task=$(task_of 2)
    outage 2 "kill -STOP $task" "kill -CONT $task"
    survives
}

@test "a parent is stopped for 3 s: pass" {
    begin_paced_run
    parent=$(pid_of stress2)
    outage 2 "kill -STOP $parent" "kill -CONT $parent"
    survives '.reconnects == 0'
}

@test "a task stays stopped: fail on both sides, and it is not left behind" {
    begin_paced_run --max-outage 3s
    on 2 kill -STOP "$(task_of 2)"
    assert_fails 1 "$(addr 2).* since [0-9].*--max-outage"
    assert_fails 2 "$(addr 2).*--max-outage"
    wait_until 10 leaves_nothing_on 2
}

@test "a parent stays stopped: fail, since it cannot confirm a verdict" {
    begin_paced_run --max-outage 3s
    signal stress2 STOP
    signal stress1 INT
    assert_fails 1 "$(addr 2).* since [0-9]"
    wait_until 10 leaves_nothing_on 1
}

@test "a task is killed: fail on both sides, naming the signal" {
    begin_paced_run
    on 2 kill -KILL "$(task_of 2)"
    assert_fails 2 "signal 9"
    assert_fails 1 "$(addr 2).*signal 9"
    assert_history 2 "killed"
}

# parent_is_killed_on NODE REGEX: only the active side can redial, and so learn that its peer is gone.
parent_is_killed_on() {
    begin_paced_run
    signal "stress$1" KILL
    assert_fails $((3 - $1)) "$(addr "$1").*$2"
    wait_until 10 leaves_nothing_on 1
    wait_until 10 leaves_nothing_on 2
}

@test "the active parent is killed: the passive side fails, names it, and every port is freed" {
    parent_is_killed_on 1 "since [0-9].*control connection: (closed by the|Connection reset by) peer"
}

@test "the passive parent is killed: the active side fails, names it, and every port is freed" {
    parent_is_killed_on 2 " is gone.* at [0-9]"
}

answers_after() {
    jq -es "any(.status == \"ok\" and .time_s > $1)" "$(log ping)" >/dev/null
}

begin_run_beside_ping() {
    start_rdsd -u 2
    start -u 1 ping rds-ping -i 0.1 -W 1 --json "$(addr 2)"
    wait_for_output ping '"reply"'
    start_stress -v --rate 100
    wait_for_output stress1 '"interval"'
}

# ping_recovers FILTER: and the stress run beside it, which needs no daemon, never noticed.
ping_recovers() {
    wait_until 30 answers_after "$(on 1 'echo $EPOCHREALTIME')"
    signal stress1 INT
    assert_both_pass '.reconnects == 0'
    signal ping INT
    finish ping
    assert_summary ".verdict == \"pass\" and .duplicated + .corrupt == 0 and $1"
}

@test "rdsd is stopped for 3 s: ping reports late replies, and stress passes" {
    begin_run_beside_ping
    outage 2 "kill -STOP $(pid_of rdsd2)" "kill -CONT $(pid_of rdsd2)"
    ping_recovers '.late > 0'
}

@test "rdsd is killed and started again: ping reports the gap, and stress passes" {
    begin_run_beside_ping
    signal rdsd2 KILL
    finish rdsd2
    wait_for_output ping '"timeout"'
    start_rdsd -u 2
    ping_recovers '.lost + .late > 0'
    assert_history 1 "dropped by the peer|peer restarted"
    assert_history 2 "rdsd.*killed"
}
