# Runs the jobs of scripts/test side by side. Each job has a class:
#
#   host        tests that mostly wait for timers; two for each core run at once
#   lab         tests with emulated guests
#   busy        tests that keep a core busy, such as a fuzzer or a package build; one for each core
#   alone       tests that run when nothing else does
#   background  builds and linters, which have the processor time that the tests leave
#
# The first three classes take turns, so that a job which spins never starves one of another kind.

declare -A JOBS_AT_ONCE=([host]=${TEST_HOST_JOBS:-$((2 * $(nproc)))} [lab]=${TEST_LAB_JOBS:-$(nproc)}
    [busy]=$(nproc) [alone]=1 [background]=2)
declare -A job_class=() job_judge=() job_needs=() job_command=() job_folder=()
declare -A job_state=() job_pid=() job_start=() job_seconds=()
job_names=()

# add_job NAME CLASS JUDGE NEEDS COMMAND...
# JUDGE is one of the count_* functions of tally.bash. NEEDS is a list, with commas, of earlier jobs
# that must succeed first. Jobs start in the order in which they were added, and a name counts once.
add_job() {
    [[ -z ${job_state[$1]-} ]] || return 0
    job_names+=("$1")
    job_class[$1]=$2 job_judge[$1]=$3 job_needs[$1]=$4 job_state[$1]=waiting
    shift 4
    job_command[${job_names[-1]}]=${*@Q}
}

# Succeeds if all that the job needs has succeeded. A job whose need has failed will never run.
job_is_ready() {
    local need need_list
    IFS=, read -ra need_list <<<"${job_needs[$1]}"
    for need in "${need_list[@]}"; do
        case ${job_state[$need]} in
        succeeded) ;;
        failed) job_state[$1]=failed && echo "--- $1: not run, because $need failed" && return 1 ;;
        *) return 1 ;;
        esac
    done
}

# class_has_room CLASS
class_has_room() {
    local name class same=0
    for name in "${!job_pid[@]}"; do
        class=${job_class[$name]}
        if [[ $class == "$1" ]]; then
            same=$((same + 1))
        elif [[ $class == alone || $1 == alone || ($class != background && $1 != background) ]]; then
            return 1
        fi
    done
    ((same < JOBS_AT_ONCE[$1]))
}

# Linux shares the processor equally between sessions where "autogroup" is on, whatever the niceness
# of their processes. So a background job lowers that of its session too.
# shellcheck disable=SC2016
AT_LOW_PRIORITY='{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"'

start_job() {
    local folder command prefix=()
    folder=$(mktemp -d -p "$jobs_folder")
    chmod 1777 "$folder" # Some tests run programs as another user.
    eval "command=(${job_command[$1]})"
    [[ ${job_class[$1]} != background ]] || prefix=(sh -c "$AT_LOW_PRIORITY" sh)
    # Sanitizers report to files, so a report counts even where a test ignored the process.
    local -x {ASAN,UBSAN,TSAN}_OPTIONS="log_path=$folder/report:exitcode=99:print_stacktrace=1"
    # The output goes to a file, since a stray child could hold a pipe open for ever.
    JOB_FOLDER=$folder setsid "${prefix[@]}" timeout -k 30 "$JOB_LIMIT" "${command[@]}" \
        </dev/null >"$folder/output" 2>&1 &
    job_pid[$1]=$! job_folder[$1]=$folder job_start[$1]=$SECONDS job_state[$1]=running
}

finish_job() {
    local folder=${job_folder[$1]} status=0
    wait "${job_pid[$1]}" 2>/dev/null || status=$?
    unset 'job_pid[$1]'
    job_seconds[$1]=$((SECONDS - job_start[$1]))
    echo "--- $1: ${job_seconds[$1]} s, from ${job_start[$1]} s"
    cat "$folder/output"
    if ((status == 124)); then
        record_failure "$1: still running after ${job_seconds[$1]} s"
    else
        "${job_judge[$1]}" "$1" "$status" "$folder/output"
    fi
    count_sanitizer_reports "$1" "$folder"/report.*
    if ((status == 0)); then job_state[$1]=succeeded; else job_state[$1]=failed; fi
}

# Jobs of the class "alone" are last in line, so they start only when no other job can.
start_ready_jobs() {
    local name last=()
    for name in "${job_names[@]}"; do
        if [[ ${job_state[$name]} != waiting ]] || ! job_is_ready "$name"; then continue; fi
        if [[ ${job_class[$name]} == alone ]]; then
            last+=("$name")
        elif class_has_room "${job_class[$name]}"; then
            start_job "$name"
        fi
    done
    if ((${#last[@]})) && class_has_room alone; then start_job "${last[0]}"; fi
}

# Each job leads a session of its own, so a signal from the terminal does not reach it.
interrupt_jobs() {
    trap '' INT TERM
    kill -INT "${job_pid[@]}" 2>/dev/null || true
    wait
    rm -rf "$jobs_folder"
    exit 130
}

# Runs every job, each for at most JOB_LIMIT seconds, and prints its output in one piece when it ends.
run_jobs() {
    local name
    jobs_folder=$(mktemp -d)
    chmod 711 "$jobs_folder"
    trap interrupt_jobs INT TERM
    start_ready_jobs
    while ((${#job_pid[@]})); do
        sleep 0.2
        for name in "${!job_pid[@]}"; do
            if kill -0 "${job_pid[$name]}" 2>/dev/null; then continue; fi
            finish_job "$name"
            start_ready_jobs
        done
    done
    rm -rf "$jobs_folder"
}

report_slowest_jobs() {
    local name
    printf '\nThe slowest jobs, in a run of %d s:\n' "$SECONDS"
    for name in "${!job_seconds[@]}"; do
        printf '%6d s  %-10s  %s\n' "${job_seconds[$name]}" "${job_class[$name]}" "$name"
    done | sort -rn | sed -n 1,10p
}
