#!/usr/bin/env bats
# A cluster run under the real mpirun and srun. Their daemons stay in the test's network namespace.

load ../lib/common
load ../lib/stress
load ../lib/cluster

# Both launchers look up this host's name, and want an interface other than lo.
setup() {
    ip link add eth0 up type veth peer name eth1
    ip link set eth1 up
    ip address add 192.0.2.1/24 dev eth0
}

as_localhost() {
    unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$@"
}

launch_mpi() {
    TMPDIR=$BATS_TEST_TMPDIR as_localhost timeout 100 mpirun --allow-run-as-root --oversubscribe \
        --bind-to none --mca plm isolated "$@" </dev/null
}

@test "mpirun starts the ranks, and passes on the result and the verdict" {
    list_hosts 4
    run -0 --separate-stderr launch_mpi -np 4 rds-stress --hosts "$HOSTS" "${QUICK[@]}" -v --json
    assert_summary "$CLEAN and (.pairs | length) == 12"
    assert_json '[.[] | select(.type == "summary")] | length == 1'
    run -1 --separate-stderr launch_mpi -np 4 rds-stress --hosts "$HOSTS" "${QUICK[@]}" --pattern ring --min-rate 4g
    assert_contains "$output" "verdict:    FAIL"
    assert_contains "$stderr" "below --min-rate"
}

# Slurm is only unpacked, and finds its parts by fixed paths. So its programs see it laid over /usr.
# shellcheck disable=SC2016
WITH_SLURM=(unshare --mount --uts sh -c 'hostname localhost &&
    mount -t overlay -o "lowerdir=$BATS_TEST_TMPDIR/usr:$UNPACKED_IN/test/usr:/usr" slurm /usr && exec "$@"' sh)

all_nodes_idle() {
    [[ $("${WITH_SLURM[@]}" timeout 10 sinfo -h -o '%D %t' 2>/dev/null) == "3 idle" ]]
}

# Three nodes, whose names are their addresses, each with a slurmd of its own.
start_slurm() {
    local folder=$BATS_TEST_TMPDIR node program
    export SLURM_CONF=$folder/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/slurmctld
SlurmdSpoolDir=$folder/slurmd.%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.%n.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MessageTimeout=60
SlurmdParameters=config_overrides
NodeName=127.0.1.[1-3] Port=[7001-7003] CPUs=1
PartitionName=all Nodes=ALL Default=YES
END
    # Installing the packages would have made these links.
    mkdir -p "$folder/usr/sbin"
    for program in slurmctld slurmd slurmstepd; do ln -s "$program-wlm" "$folder/usr/sbin/$program"; done
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    start munged "${WITH_SLURM[@]}" munged --foreground --force --key-file "$folder/munge.key" \
        --socket "$folder/munge.socket" --pid-file "$folder/munge.pid" --seed-file "$folder/munge.seed"
    wait_until 30 test -S "$folder/munge.socket"
    start slurmctld "${WITH_SLURM[@]}" slurmctld -D
    for node in 1 2 3; do start "slurmd$node" "${WITH_SLURM[@]}" slurmd -D -N "127.0.1.$node"; done
    wait_until 60 all_nodes_idle
}

@test "srun starts the ranks, which take their hosts from the allocation" {
    ((REAL_UID == 0)) || skip "slurmd needs root to start a job"
    start_slurm
    run -0 --separate-stderr "${WITH_SLURM[@]}" timeout 60 srun -N 3 \
        rds-stress --pattern pairs "${QUICK[@]}" -v --json </dev/null
    assert_summary "$CLEAN"
    assert_pairs 1-2 1-3 2-1 2-3 3-1 3-2
}
