# What the tools are for: ping, stress and info between two hosts over RC queue pairs.
# bats file_tags=main

load ../lib/lab
load ../lib/lab_stress

setup_file() {
    lab up
    [[ -z ${LAB_KERNEL-} || $(on 1 uname -r) == "$LAB_KERNEL".* ]] || fail "the guests do not run Linux $LAB_KERNEL"
}

stress_passes() {
    start_stress -v -T 2 "$@"
    assert_both_pass '.reconnects == 0 and .path.device == "rxe0"'
    assert_equal "$stderr$(<"$(log stress2 err)")" ""
}

@test "rds-ping prints 100 replies to 100 pings, and nothing else" {
    start_rdsd -u 2
    run -0 --separate-stderr on -u 1 rds-ping -c 100 -i 10ms "$(addr 2)"
    assert_equal "$(sed -E 's/^ +([0-9]+): [0-9]+ usec$/\1/' <<<"$output")" "$(seq 100)"
    assert_equal "$stderr" ""
}

@test "rds-stress with its defaults prints the stock table on both sides" {
    start -u 2 passive rds-stress
    wait_for_output passive "waiting for incoming connection"
    run -0 --separate-stderr on -u 1 rds-stress -s "$(addr 2)" -T 2
    [[ ${lines[-1]} =~ ^\ +1\ +[1-9][0-9]*\ .*\(average\)$ ]]
    assert_equal "$stderr" ""
    finish passive
    assert_equal "$status $stderr" "0 "
    assert_contains "$output" "(average)"
}

@test "a verified run passes with one task at depth 1" {
    stress_passes -t 1 -d 1
}

@test "a verified run passes with 16 tasks, all to all" {
    # Behind 2,048 open requests, a round trip takes seconds on a slow host.
    stress_passes -t 16 -d 4 --max-outage 60
}

@test "a verified run passes at depth 256, and no send ever finds the receiver unready" {
    local unready='cat /sys/class/infiniband/rxe0/ports/1/hw_counters/*_rnr_err' before
    before=$(on 1 "$unready")
    stress_passes -t 2 -d 256 -q 64 -a 64
    assert_equal "$(on 1 "$unready")" "$before"
}

@test "a verified run passes with requests of 1 MiB" {
    stress_passes -q 1M
}

@test "a verified run passes with requests of 64 KiB, each of which is one send" {
    local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/rdma_recvs before frames answers
    before=$(on 2 cat $counter)
    stress_passes -q 64K -d 16
    frames=$(($(on 2 cat $counter) - before))
    answers=$(jq -s last.received "$(log stress2)")
    # In frames of 8 KiB each would be nine. The rest are credits and the run's start and end.
    assert_summary ".sent <= $((frames - answers)) and $((frames - answers)) < 3 * .sent + 50"
}

@test "a verified run passes with large requests from more tasks than the largest frames suit" {
    stress_passes -t 5 -d 2 -q 40K --max-outage 60
}

@test "a verified run passes over IPv6" {
    PEER=$(addr6 2) stress_passes -t 2 -d 4
    assert_summary '.path.gid == "2001:db8:1::1"'
}

@test "during a run, rds-info on either node shows the links and growing counters" {
    start_stress -v -t 2 -d 4 --rate 100
    await_traffic
    for node in 1 2; do
        # The queue pairs that it names are the ones that the kernel has.
        run -0 on -u "$node" rds-info --links --json
        assert_json 'length == 4 and all(.state == "up" and .received > 0)'
        assert_equal "$(jq .qp <<<"$output" | sort)" \
            "$(on "$node" rdma -j resource show qp | jq '.[] | select(.type == "RC") | .lqpn' | sort)"
        run -0 on -u "$node" rds-info -n
        [[ $output =~ $(addr "$node")\ +$(addr $((3 - node)))\ +0\ +[1-9][0-9]*\ +[1-9][0-9]*\ --C- ]]
        await_traffic 200 "$node"
    done
    signal stress1 INT
    assert_both_pass
    assert_equal "$(counter 1 conn_reset) $(counter 2 conn_reset)" "0 0"
}

@test "on a host with an RDMA device, the demo runs over verbs" {
    run -0 on 1 env BUILD="$BUILD" "$ROOT/scripts/demo"
    assert_contains "$output" "Running over verbs"
    assert_contains "${output#*Meanwhile}" rxe0
}
