#!/usr/bin/env bats
# Where the tasks of rds-stress run, and what it says of their use of the CPUs.
# shellcheck disable=SC2154,SC2030,SC2031

load ../lib/common
load ../lib/stress

# cpus_of PID...: a line each, such as 0-3.
cpus_of() {
    local pid
    for pid; do
        awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$pid/status"
    done
}

# Sets A and B to two CPUs that we may use.
need_two_cpus() {
    (($(nproc) > 1)) || skip "needs two CPUs"
    read -r A B _ < <(cpus_of $$ | awk -v RS=, -F- '{ for (i = $1; i <= $NF; i++) printf "%d ", i }
        END { print "" }')
}

@test "--cpus pins a side's tasks in order, and starts again at the end of the list" {
    need_two_cpus
    start_pair -t 3 --cpus "$B,$A-$A"
    # shellcheck disable=SC2046
    assert_equal "$(cpus_of $(tasks_of active) | xargs)" "$B $A $B"
    assert_equal "$(cpus_of "$(tasks_of passive | head -n 1)")" "$(cpus_of $$)"
}

@test "with --local the two sides take the CPUs in turn" {
    need_two_cpus
    start both rds-stress --local --json --rate 100 -t 2 --cpus "$A,$B,$B"
    wait_for_output both '"start"'
    local children
    mapfile -t children < <(tasks_of both)
    assert_equal "$(cpus_of "${children[@]:1}" | xargs)" "$A $B"
    mapfile -t children < <(pgrep -P "${children[0]}")
    assert_equal "$(cpus_of "${children[@]}" | xargs)" "$B $A"
}

@test "a bad list of CPUs is refused" {
    for list in '' x 1-0 '0,' -1 0-1-2 1024; do
        run -2 rds-stress --local --cpus "$list"
        assert_contains "$output" "invalid list '$list'"
    done
    run -2 rds-stress --local --cpus 1023
    assert_contains "$output" 'CPU 1023 is absent'
}

@test "--details says when tasks sit on another NUMA node than the device" {
    need_two_cpus
    export SYSFS_PATH=$BATS_TEST_TMPDIR DEVICE=test_0
    local device=$SYSFS_PATH/class/infiniband/test_0/device node=$SYSFS_PATH/devices/system/node/node1
    local brief=("$INJECT" --local -t 2 --duration 100ms)
    mkdir -p "$device" "$node"
    echo 1 >"$device/numa_node"
    echo "$B,2000-2003" >"$node/cpulist"
    run -0 "${brief[@]}" --details --cpus "$A,$A,$B,$B"
    assert_contains "$output" \
        "numa: 1 of 2 tasks sit on another NUMA node than test_0, which is on node 1: use --cpus $B,"
    run -0 "${brief[@]}" --details --sweep depth=1
    assert_contains "$output" 'numa: 2 of 2 tasks may run on another'
    run -0 "${brief[@]}" --json --cpus "$B"
    assert_json 'first | has("numa_warning") and .numa_warning == null' "$output"
    echo -1 >"$device/numa_node"
    run -0 "${brief[@]}" --details --cpus "$A"
    [[ $output != *numa:* ]]
}

# ticks PID...: their user and system time.
ticks() {
    local pid files=()
    for pid; do files+=("/proc/$pid/stat"); done
    awk '{ sum += $14 + $15 } END { print sum }' "${files[@]}"
}

# account_after ROWS: once that many rows are out, the kernel's ticks on the spinners' CPUs (all,
# then idle), of the spinners, and of the tasks.
account_after() {
    POLL_INTERVAL=0.02 wait_until 30 has_rows "$1"
    awk -v cpus=" $SOAKED " '/^cpu[0-9]/ && index(cpus, " " substr($1, 4) " ") {
        for (i = 2; i <= 9; i++) all += $i
        idle += $5 + $6
    } END { printf "%d %d ", all, idle }' /proc/stat
    echo "$(ticks "${SPINNERS[@]}") $(ticks "${TASKS[@]}")"
}

has_rows() {
    (($(grep -c '"interval"' "$(log active)") >= $1))
}

# The kernel counts the spinners as busy, so their time is taken out. Whatever else the host runs
# is in both figures. The tasks' own time, mostly system time over tcp, is a lower bound.
column_agrees_with_kernel() {
    local children before after column
    start_passive rds-stress --wait sleep
    start active rds-stress -s 127.0.0.1 -c --json --transport tcp "$@"
    wait_for_output active '"start"'
    mapfile -t children < <(tasks_of active)
    SPINNERS=("${children[@]:0:$(nproc)}")
    TASKS=("${children[-1]}" "$(tasks_of passive)")
    SOAKED=$(cpus_of "${SPINNERS[@]}" | xargs)
    before=$(account_after 1)
    after=$(account_after 3)
    column=$(jq -s 'map(.cpu_percent // empty)[1:3] | add / 2' "$(log active)")
    awk -v column="$column" '{
        all = $5 - $1
        used = 100 * (all - ($6 - $2) - ($7 - $3)) / all
        tasks = 100 * ($8 - $4) / all
        printf "column %.1f, kernel %.1f, of which tasks %.1f\n", column, used, tasks
        exit !(column > used - 8 && column < used + 8 && column > tasks - 8)
    }' <<<"$before $after"
}

# bats test_tags=alone
@test "cpu % agrees with the kernel's accounting while tasks spin" {
    column_agrees_with_kernel --wait spin --rate 100
}

# bats test_tags=alone
@test "cpu % agrees with the kernel's accounting while tasks sleep" {
    column_agrees_with_kernel --wait sleep --rate 100
}

# bats test_tags=alone
@test "cpu % includes system time" {
    column_agrees_with_kernel --wait sleep -q 256k
}
