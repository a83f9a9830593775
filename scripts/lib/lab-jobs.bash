# Running commands in lab guests. A job is a folder that both sides see: the host writes `node` and
# `command`, and the guest (lab-guest) writes `pid`, `out`, `err` and at last `status`.

node_is_up() {
    [[ -e $LAB_DIR/node$1.ready && ! -e $LAB_DIR/node$1.ended ]]
}

# job_start [-u] NODE NAME COMMAND...
job_start() {
    local user=
    [[ ${1-} != -u ]] || { user=yes && shift; }
    (($# >= 3)) || usage 2
    local node=$1 name=$2 job=$LAB_DIR/jobs/$2
    [[ $name =~ ^[[:alnum:]_][[:alnum:]_.-]*$ ]] || die "'$name' is not a job name: use letters, digits and _.-"
    node_is_up "$node" || die "node $node is not up in $LAB_DIR; see 'scripts/lab up'"
    [[ ! -d $job || -s $job/status ]] || die "a job named $name is still running"
    rm -rf "$job" && mkdir "$job"
    echo "$node" >"$job/node"
    : >"$job/out" 2>"$job/err"
    shift 2
    echo "user=$user folder=${PWD@Q} command=(${*@Q})" >"$job/command"
    echo "$name" 1<>"$LAB_DIR/node$node.jobs.in"
}

# pause SECONDS: starting `sleep` that often would take a tenth of a core from the guests.
pause() {
    [[ ${silent_pipe-} ]] || exec {silent_pipe}<> <(:)
    read -r -t "$1" -u "$silent_pipe" || true
}

# await_job_file NAME FILE SECONDS [COMMAND]: the command runs at every look.
await_job_file() {
    local job=$LAB_DIR/jobs/$1 deadline=$((SECONDS + $3))
    [[ -d $job ]] || die "there is no job named $1"
    until [[ -s $job/$2 ]]; do
        "${4:-true}"
        node_is_up "$(<"$job/node")" || die "node $(<"$job/node") has ended: by a crash or its time limit"
        ((SECONDS <= deadline)) || die "job $1 is still running after $3 s: $(<"$job/command")"
        pause 0.03
    done
}

# Builtins look for news, so that waiting takes little processor time from the guests.
relay_output() {
    local text
    while IFS= read -r -u 5 text; do printf '%s\n' "$text"; done
    printf %s "$text"
    while IFS= read -r -u 6 text; do printf '%s\n' "$text"; done >&2
    printf %s "$text" >&2
}

# job_wait NAME [SECONDS]
job_wait() {
    (($#)) || usage 2
    local job=$LAB_DIR/jobs/$1
    await_job_file "$1" pid 60
    {
        await_job_file "$1" status "${2:-${LAB_TIMEOUT:-300}}" relay_output
        relay_output
    } 5<"$job/out" 6<"$job/err"
    return "$(<"$job/status")"
}

# job_on [-u] NODE COMMAND...
job_on() {
    local user=() name=on.$BASHPID.$RANDOM status=0
    [[ ${1-} != -u ]] || { user=(-u) && shift; }
    (($# >= 2)) || usage 2
    job_start "${user[@]}" "$1" "$name" "${@:2}"
    job_wait "$name" || status=$?
    rm -r "${LAB_DIR:?}/jobs/$name"
    return "$status"
}

# job_signal NAME SIGNAL
job_signal() {
    (($# == 2)) || usage 2
    await_job_file "$1" pid 60
    job_on "$(<"$LAB_DIR/jobs/$1/node")" "kill -s $2 $(<"$LAB_DIR/jobs/$1/pid")"
}

# A job's children may outlive it, so the groups of ended jobs are killed too.
job_stop() {
    local job node
    local -A groups=()
    for job in "$LAB_DIR"/jobs/*/; do
        if [[ ! -d $job ]] || ! node_is_up "$(<"$job/node")"; then continue; fi
        await_job_file "$(basename "$job")" pid 60
        groups[$(<"$job/node")]+=" -$(<"$job/pid")"
    done
    for node in "${!groups[@]}"; do
        job_on "$node" "kill -KILL -- ${groups[$node]} 2>/dev/null || true"
    done
    for job in "$LAB_DIR"/jobs/*/; do
        [[ ! -d $job ]] || ! node_is_up "$(<"$job/node")" || await_job_file "$(basename "$job")" status 60
        rm -rf "$job"
    done
}
