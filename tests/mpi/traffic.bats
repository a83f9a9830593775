#!/usr/bin/env bats
# rds-info --traffic --mpi under the real launchers of Open MPI and MPICH. Node a has ranks 0 and 1,
# and node b ranks 2 and 3. Like ssh, the stand-in that reaches a node passes on no environment.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/cluster
load ../lib/fabric

BATS_TEST_TIMEOUT=300
PROGRAMS=$BATS_FILE_TMPDIR

setup_file() {
    local mpi binding
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -O1 -pthread "$BATS_TEST_DIRNAME/traffic.c" -o "$PROGRAMS/$mpi-c"
        "mpicc.$mpi" -shared -fPIC "$BATS_TEST_DIRNAME/tool.c" -o "$PROGRAMS/$mpi-tool.so"
        "mpicc.$mpi" -shared -fPIC -pthread "$BATS_TEST_DIRNAME/traffic.c" "$PROGRAMS/$mpi-tool.so" -o "$PROGRAMS/$mpi-module.so"
        cc "$BATS_TEST_DIRNAME/load.c" -ldl -o "$PROGRAMS/$mpi-load"
        for binding in 1 2 3; do
            "mpif90.$mpi" -DBINDING=$binding "$BATS_TEST_DIRNAME/traffic.F90" -o "$PROGRAMS/$mpi-f$binding"
        done
    done
}

setup() {
    mkdir "$BATS_TEST_TMPDIR/work" && cd "$BATS_TEST_TMPDIR/work" || return
    PORT_RATE=10gbit make_fabric 2
    ip address add 192.0.2.100/24 dev spine
    echo '#!/bin/sh' >../ssh
    cat >>../ssh <<END
while [ "\${1#-}" != "\$1" ]; do shift; done
case \$1 in *.1) name=a net=${PID[net0]} ;; *) name=b net=${PID[net1]} ;; esac
shift
exec nsenter -t \$net -n unshare --uts env -i PATH="$PATH" HOME=/ TMPDIR="$BATS_TEST_TMPDIR" sh -c "hostname \$name; \$*"
END
    chmod +x ../ssh
    local -r hosts=192.0.2.1:2,192.0.2.2:2 ssh=$BATS_TEST_TMPDIR/ssh
    # shellcheck disable=SC2054 # the commas are the launchers' own
    openmpi=(mpirun.openmpi --allow-run-as-root --bind-to none --mca plm_rsh_agent "$ssh" --mca pml ob1
        --mca btl self,tcp --mca osc pt2pt --mca mpi_yield_when_idle 1 --host "$hosts" -np 4)
    # MPICH 4.0 can hang in MPI_Finalize over UCX's tcp, with or without our library.
    # shellcheck disable=SC2054
    mpich=(mpiexec.mpich -launcher ssh -launcher-exec "$ssh" -iface spine -genv UCX_TLS self,posix -hosts "$hosts" -np 4)
}

# count MPI PROGRAM [ARGUMENT...]
count() {
    local -n launcher=$1
    run -0 --separate-stderr timeout 100 rds-info --traffic --mpi --json -- "${launcher[@]}" "$PROGRAMS/$1-$2" "${@:3}" </dev/null
}

# Each line is a node, a reach and a pattern, then the messages and bytes sent, and those received.
assert_counts() {
    assert_equal "$(jq -r 'select(.part == "mpi") | "\(.host) \(if .on_node then "on" else "off" end)" as $place |
        to_entries[] | select((.key | test("_to_")) and .value.sent + .value.received > 0) |
        "\($place) \(.key) \(.value | "\(.sent) \(.sent_bytes) \(.received) \(.received_bytes)")"' <<<"$output")" "$1"
}

# both_count PART COUNTS
both_count() {
    local mpi
    for mpi in openmpi mpich; do
        count "$mpi" c "$1"
        assert_counts "$2"
    done
}

BASIC='a off one_to_one 1 1000 1 1000
a off one_to_all 2 8192 0 0
a off all_to_one 2 32 0 0
a off all_to_all 4 400 4 400
a on one_to_one 1 1000 1 1000
a on one_to_all 1 4096 1 4096
a on all_to_all 2 200 2 200
b off one_to_one 1 1000 1 1000
b off one_to_all 0 0 2 8192
b off all_to_one 0 0 2 32
b off all_to_all 4 400 4 400
b on one_to_one 1 1000 1 1000
b on all_to_one 1 16 1 16
b on all_to_all 2 200 2 200'

@test "the counts of a C program are exact under both MPIs, with their sums and sizes" {
    both_count basic "$BASIC"
    assert_json 'map(select(.part == "mpi"))[0] | [.ranks, .sent, .sent_bytes, .received_bytes] == [2, 9, 9624, 1400] and
        [.sizes[] | [.min_bytes, .sent]] == [[16, 2], [64, 4], [512, 1], [4096, 2]]'
    assert_equal "$(ls -A)" ""
}

@test "the counts are the same from each of Fortran's three bindings" {
    local mpi binding
    for mpi in openmpi mpich; do
        for binding in 1 2 3; do
            count $mpi f$binding
            assert_counts "$BASIC"
        done
    done
}

@test "every kind of send counts once, a failed one never, and a reused handle as what it now is" {
    both_count sends "$(printf '%s one_to_one 8 79 8 79\n' 'a off' 'a on' 'b off' 'b on')"
}

@test "one-sided transfers count in the direction of their data" {
    both_count one_sided $'a off one_to_one 2 104 2 1004\nb off one_to_one 2 1004 2 104'
}

@test "scatters and gathers count each rank's part" {
    both_count rooted 'a off one_to_all 4 207 0 0
a off all_to_one 0 0 4 207
a on one_to_all 2 102 2 102
a on all_to_one 2 102 2 102
b off one_to_all 0 0 4 207
b off all_to_one 4 207 0 0'
}

@test "the collectives with no root count each pair of ranks" {
    both_count all_to_all 'a off all_to_all 36 44648 32 4632
a on all_to_all 17 12312 17 12312
b off all_to_all 32 4632 36 44648
b on all_to_all 17 12328 17 12328'
}

@test "neighbours and intercommunicators count only the ranks that take part" {
    both_count groups 'a off one_to_one 1 10 1 10
a off one_to_all 2 200 0 0
a on one_to_one 2 20 2 20
b off one_to_one 1 10 1 10
b off one_to_all 0 0 2 200
b on one_to_one 2 20 2 20'
}

@test "threads that send at once lose no count" {
    count mpich c threads
    assert_counts "$(printf '%s on one_to_one 40000 40000 40000 40000\n' a b)"
}

# on_one_host COMMAND...: it runs the part "basic" with one rank.
on_one_host() {
    run -0 --separate-stderr timeout 100 env UCX_TLS=self rds-info --traffic --mpi --json -- "$@" basic </dev/null
    assert_json 'map(select(.part == "mpi") | [.on_node, .sent_bytes]) == [[false, 0], [true, 1000]]'
}

ONE_RANK=(mpirun.openmpi --allow-run-as-root --bind-to none --mca pml ob1 --mca btl self -np 1)

@test "a module that is loaded with RTLD_LOCAL is counted, and its own profiling tool still works" {
    local mpi
    for mpi in openmpi mpich; do
        count $mpi load "$PROGRAMS/$mpi-module.so" basic
        assert_counts "$BASIC"
        assert_equal "$(grep -c 'the tool saw 1' <<<"$stderr")" 4
    done
}

@test "a profiling tool that is preloaded still works" {
    LD_PRELOAD=$PROGRAMS/mpich-tool.so ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 on_one_host "$PROGRAMS/mpich-c"
    assert_contains "$stderr" "the tool saw 1"
    on_one_host "${ONE_RANK[@]}" -x "LD_PRELOAD=$PROGRAMS/openmpi-tool.so" "$PROGRAMS/openmpi-c"
    assert_contains "$stderr" "the tool saw 1"
}

@test "Open MPI still finds a program by its bare name, even that of a shell's own command" {
    cp "$PROGRAMS/openmpi-c" hash
    on_one_host "${ONE_RANK[@]}" hash
    on_one_host "${ONE_RANK[@]}" --path "$PROGRAMS" openmpi-c
}

@test "the text has each node's rows and the sizes, summed over the programs of a script" {
    run -0 rds-info --traffic --mpi -- sh -c '"$@" && "$@"' sh "${mpich[@]}" "$PROGRAMS/mpich-c" basic </dev/null
    grep -Eq '^a +mpi +other nodes +all +19248 +2800 +18 +10 +1069$' <<<"$output"
    grep -Eq '^b +mpi +same node +all-to-one +32 +32 +2 +2 +16$' <<<"$output"
    grep -Eq '^other nodes +4096 +0 +4 +0 +0$' <<<"$output"
}

@test "an rds-info around each rank prints that rank's node" {
    run -0 "${mpich[@]}" sh -c 'rds-info --traffic --mpi --json -- "$0" basic >"rank$PMI_RANK"' "$PROGRAMS/mpich-c" </dev/null
    output=$(cat rank1 rank2)
    assert_counts "$BASIC"
}

# The FNV-1a hashes of these two names are equal modulo 2^31 - 1.
@test "ranks whose files have similar hashes each get their counts" {
    touch f2609 f375881
    run -0 rds-info --traffic --mpi -- "${mpich[@]}" sh -c '
        case $PMI_RANK in 0) OMPI_URDS_MPI_RECORDS=f2609 ;; 1) OMPI_URDS_MPI_RECORDS=f375881 ;; esac
        exec "$0" basic' "$PROGRAMS/mpich-c" </dev/null
    [[ -s f2609 ]]
    cmp f2609 f375881
}

@test "a write that has room for only one of two nodes is an error" {
    touch both
    run -1 rds-info --traffic --mpi -- env OMPI_URDS_MPI_RECORDS="$PWD/both" "${mpich[@]}" "$PROGRAMS/mpich-c" basic </dev/null
    run -1 --separate-stderr rds-info --traffic --mpi -- \
        "${mpich[@]}" "$PROGRAMS/mpich-c" limit_files $(($(stat -c %s both) / 2)) </dev/null
    assert_contains "$stderr" "only a part fits"
    assert_contains "$stderr" "not written in full"
}

@test "a command with no MPI in it runs, and the lack of counts is an error that keeps its status" {
    run -1 --separate-stderr rds-info --traffic --mpi -- echo ran
    assert_equal "${lines[0]}" ran
    assert_contains "$stderr" "no MPI counts arrived"
    run -7 rds-info --traffic --mpi -- sh -c 'exit 7'
    run -1 rds-info --traffic --mpi -- sh -c 'echo junk >"$OMPI_URDS_MPI_RECORDS"'
    assert_contains "$output" "damaged"
    run -1 rds-info --traffic --mpi
    assert_contains "$output" "--traffic -- COMMAND"
    assert_equal "$(ls -A)" ""
}

# cost_of FUNCTION: its instructions in one call. Two of the calls share count_send.
cost_of() {
    awk -v name="$1" '$2 ~ "mpi/.*:" name "$" { sum += $1 } END { print int(sum / (name == "count_send" ? 2000 : 1000)) }' functions
}

# A call's cost is that of its entry point and of its hook. It needs the default CFLAGS.
@test "counting adds fewer than 100 instructions to a call" {
    local call cost dearest=0
    run -0 env UCX_TLS=self rds-info --traffic --mpi -- \
        valgrind -q --tool=callgrind --callgrind-out-file=profile "$PROGRAMS/mpich-c" costly 1000
    callgrind_annotate --auto=no --threshold=100 --show-percs=no profile | tr -d , >functions
    for call in Isend:send Sendrecv:send Bcast:bcast Reduce:reduce Alltoall:alltoall Scatter:scatter \
        Allreduce:allreduce Scan:scan; do
        cost=$(($(cost_of "MPI_${call%:*}") + $(cost_of "count_${call#*:}")))
        echo "$call: $cost"
        ((cost > 20))
        dearest=$((cost > dearest ? cost : dearest))
    done
    ((dearest < 100))
}

# bats test_tags=long
@test "a job in which one rank does not count is ended with the reason, and does not hang" {
    run --separate-stderr timeout 200 rds-info --traffic --mpi -- "${mpich[@]}" \
        sh -c '[ "$PMI_RANK" != 3 ] || unset LD_PRELOAD; exec "$0" basic' "$PROGRAMS/mpich-c" </dev/null
    ((status != 0 && status != 124))
    assert_contains "$stderr" "some rank has not begun counting"
}
