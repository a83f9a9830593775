#!/usr/bin/env bats
# The commands of the README and the guide, taken from their text and run from an installation by
# an ordinary user, with rdsd under systemd. The tests follow on from each other, as a reader would.
# They shorten the runs and relax the limits on time.

BATS_TEST_TIMEOUT=900
load ../lib/lab

GUIDE=$ROOT/docs/user/guide.md
HOME_FOLDER=$LAB_DIR/home
export LAB_TIMEOUT=600

setup_file() {
    local node
    make -s -C "$ROOT" install BUILD="$(realpath --relative-to="$ROOT" "$BUILD")" DESTDIR="$BATS_FILE_TMPDIR"
    lab up -t 1800
    mkdir -m 777 "$HOME_FOLDER"
    for node in 1 2; do
        # The unit must load rdma_ucm itself, as on a host where nothing else has.
        start $node systemd$node "mount --bind $BATS_FILE_TMPDIR/usr/local /usr/local && rmmod rdma_ucm &&
            printf '%s\n' '$(addr 1) node1' '$(addr 2) node2' >>/etc/hosts && exec $ROOT/tests/lib/bin/boot_systemd"
    done
    for node in 1 2; do wait_for_output systemd$node 'systemd is ready' 300; done
}

teardown() {
    [[ ${BATS_TEST_COMPLETED-} ]] || tail -v -n 20 "$LAB_DIR"/jobs/systemd*/{out,err}
}

# prompts FILE HEADING: the lines with a prompt in that section.
prompts() {
    sed -n "/^## $2\$/,/^## /p" "$1" | grep -E '^(node[0-9]+|every)\$ '
}

# Makes the runs short, and the limits patient enough for emulated hosts on a busy machine.
for_the_lab() {
    sed -E 's/-T [0-9]+/-T 2/; s/--duration [0-9]+h/--duration 2s/
        s/^sleep 5; (.*)/until \1; do sleep 1; done/
        s/^rds-ping /&-W 120 -i 0.1 /
        /--report/!s/^rds-stress\b/& --max-outage 120/
        /^rds-stress.*--hosts/s/$/ --join-timeout 300/' <<<"$1"
}

# type_on NODE JOB COMMAND
type_on() {
    local user=(-u)
    [[ $3 != sudo* ]] || user=()
    start "${user[@]}" "$1" "$2" "export PATH=/usr/local/bin:/usr/bin; cd $HOME_FOLDER; $(for_the_lab "${3% &}")"
}

must_succeed() {
    local job
    for job; do
        finish "$job" 600
        printf '%s\n' "$output" "$stderr"
        transcript+=$output$'\n'
        assert_equal "$job: $status" "$job: 0"
    done
}

# follow FILE HEADING: runs the section's commands, and leaves all that they printed in $transcript.
# One that ends in & must end with the next.
follow() {
    local typed line node nodes job jobs waiting=()
    mapfile -t typed < <(prompts "$@")
    ((${#typed[@]})) || fail "no command under $2"
    for line in "${typed[@]}"; do
        echo "$line"
        nodes=${line%%\$*} jobs=()
        nodes=${nodes/every/1 2}
        for node in ${nodes#node}; do
            job=test$BATS_TEST_NUMBER-step$((++steps))
            type_on "$node" "$job" "${line#*\$ }"
            jobs+=("$job")
        done
        if [[ $line == *' &' ]]; then
            wait_for_output "$job" . 300
            waiting+=("$job")
        else
            must_succeed "${jobs[@]}" "${waiting[@]}"
            waiting=()
        fi
        # systemd has started the program, which has yet to listen.
        [[ $line != *systemctl* ]] || for node in 1 2; do wait_for_output "systemd$node" 'rdsd: ready' 300; done
    done
}

@test "these tests cover every command with a prompt" {
    assert_equal "$(grep '^## ' "$GUIDE" | xargs)" \
        "## Check a node ## Load the fabric ## Inspect a failure ## Find the cable on InfiniBand ## Find the cable on RoCE ## Soak before maintenance ## Watch all the time ## See what an MPI job sends"
    assert_equal "$(sed -n '/^```console$/,/^```$/p' "$GUIDE" | grep -v '^```')" \
        "$(grep -E '^(node[12]|every)\$ ' "$GUIDE")"
    assert_equal "$(grep -E '^\w*\$ ' "$ROOT/README.md")" "$(prompts "$ROOT/README.md" 'Use it')"
}

@test "guide: check a node" {
    for node in 1 2; do on $node /usr/local/bin/sudo systemd-tmpfiles --create urds.conf; done
    follow "$GUIDE" "Check a node"
    assert_contains "$transcript" "over verbs, rxe0"
    grep -Eq "^node2 +$(addr 2) +verbs .* ok\$" <<<"$transcript"
}

@test "the unit's rdsd has no privileges, and another user sees its state" {
    run -0 on 2 'cat /proc/$(pgrep -x rdsd)/status'
    [[ $output =~ Uid:.([0-9]+) ]]
    uid=${BASH_REMATCH[1]}
    ((uid > 0))
    for line in CapBnd:$'\t'0000000000000000 NoNewPrivs:$'\t'1 Seccomp:$'\t'2; do assert_contains "$output" "$line"; done
    run -0 on -u 2 "test -d /run/urds/urds-$uid && rds-info -c -k --json"
    assert_json 'any(.name == "recv_ping" and .value >= 3) and any(.type == "socket" and .uid == '"$uid)"
    on -u 2 rds-ping -c 1 -W 120 --transport shm 127.0.0.1
}

@test "README: ping and stress" {
    follow "$ROOT/README.md" "Use it"
    assert_contains "$transcript" "PASS"
    assert_contains "$transcript" "verdict:    pass"
}

@test "guide: load the fabric" {
    follow "$GUIDE" "Load the fabric"
    assert_contains "$transcript" "path: verbs, rxe0"
}

@test "guide: inspect a failure, after systemd has restarted a killed rdsd" {
    start -u 1 pinger rds-ping -i 0.2 -W 120 node2
    wait_for_output pinger usec 300
    on 2 /usr/local/bin/sudo systemctl kill -s KILL rdsd
    wait_until 300 on -u 1 'rds-info -c | grep -E "conn_reset +[1-9]"'
    wait_until 300 awk '/rdsd: ready/ { n++ } END { exit n < 2 }' "$(log systemd2)"
    signal pinger INT
    finish pinger 300
    follow "$GUIDE" "Inspect a failure"
    assert_contains "$transcript" "$(addr 2):18636"
}

@test "guide: soak before maintenance" {
    follow "$GUIDE" "Soak before maintenance"
    grep -q '<svg' "$HOME_FOLDER/before.html"
    assert_contains "${transcript,,}" baseline
}

@test "guide: watch all the time, and a reload keeps the unit's rdsd running" {
    follow "$GUIDE" "Watch all the time"
    assert_contains "$transcript" "Mesh of 2 hosts"
    wait_until 300 on -u 1 '/usr/local/bin/rds-info --mesh | grep -E "^node2 .* verbs +up "'
    on -u 1 'curl -sSf --noproxy "*" http://node2:9636/metrics | grep ^urds_probes_sent_total'
    on 1 /usr/local/bin/sudo systemctl reload rdsd
    wait_until 300 grep -q 'read the list again' "$(log systemd1)" "$(log systemd1 err)"
    for node in 1 2; do on $node 'rm /etc/urds/rdsd.conf && /usr/local/bin/sudo systemctl restart rdsd'; done
}

@test "with options from a drop-in, the unit's rdsd is a gateway that answers kernel RDS" {
    on 2 'mkdir /etc/systemd/system/rdsd.service.d
        printf "[Service]\nEnvironment=RDSD_OPTIONS=--gateway\n" >/etc/systemd/system/rdsd.service.d/override.conf
        /usr/local/bin/sudo sh -c "systemctl daemon-reload && systemctl restart rdsd"'
    on 1 modprobe rds_rdma
    wait_for_output systemd2 'rdsd: ready.*kernel' 300
    run -0 on -u 1 rds-ping -c 1 -W 120 --json node2
    assert_summary '.path.transport == "kernel" and .path.device == "rxe0" and .received == 1'
}
