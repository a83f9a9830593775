# The scheduler and the tally of scripts/test, on made-up jobs.
# bats file_tags=unsanitized

load ../lib/common

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' '# a comment' '' 'skip why' 'SKIP c$' >allowed-skips
}

# run_script SCRIPT: runs the jobs that the script adds. `job NAME CLASS NEEDS SCRIPT` adds a check.
run_script() {
    TEST_HOST_JOBS=2 bash -euo pipefail -c '
        source "$ROOT/scripts/lib/tally.bash"
        source "$ROOT/scripts/lib/jobs.bash"
        job() { add_job "$1" "$2" count_check "$3" bash -ec "$4"; }
        ALLOWED_SKIPS=allowed-skips JOB_LIMIT=60
        '"$1"'
        run_jobs
        report_slowest_jobs
        report_tally' 3>&-
}

# tallies STATUS LAST_LINE SCRIPT [SECONDS]: the script is the only test program.
tallies() {
    run "-$1" run_script "JOB_LIMIT=${4:-60}; add_job program host count_tap '' bash -c ${3@Q}"
    assert_equal "${lines[-1]}" "$2"
}

@test "passes, failures and skips are counted apart, across groups" {
    tallies 0 "2 passed, 0 failed, 2 skipped" \
        'printf "%s\n" 1..2 "ok 1 a" "ok 2 b # skip why" 1..2 "not ok 1 # SKIP c" "ok 2 d"'
    tallies 1 "1 passed, 1 failed, 0 skipped" 'printf "%s\n" 1..2 "ok 1 a" "not ok 2 b"; exit 1'
}

@test "a skip that is not listed fails" {
    tallies 1 "1 passed, 1 failed, 0 skipped" 'printf "%s\n" 1..2 "ok 1 a" "ok 2 b # skip a comment"'
}

@test "a program that crashes, hangs or leaves early fails, whatever it had passed" {
    tallies 1 "1 passed, 1 failed, 0 skipped" 'echo 1..1; echo ok 1; kill -KILL $$'
    tallies 1 "0 passed, 1 failed, 0 skipped" 'exec sleep 100' 0.1
    tallies 1 "1 passed, 1 failed, 0 skipped" 'echo 1..2; echo ok 1'
}

@test "a sanitizer's report fails a program that passed" {
    tallies 1 "1 passed, 1 failed, 0 skipped" \
        'path=${ASAN_OPTIONS#log_path=}; echo "SUMMARY: a leak" >"${path%%:*}.1"; echo 1..1; echo ok 1'
    assert_contains "$output" "FAILED program: SUMMARY: a leak"
}

@test "a run in which nothing was tested fails" {
    tallies 1 "0 passed, 1 failed, 0 skipped" true
    tallies 1 "0 passed, 0 failed, 1 skipped" 'echo 1..1; echo "ok 1 # skip why"'
}

@test "a job waits for what it needs, and is not run if that fails" {
    run -1 run_script 'job slow background "" "sleep 0.5; touch made"; job user host slow "test -e made"
        job broken host "" false; job next host slow,broken "touch ran"; job last alone next "touch ran"'
    assert_equal "${lines[-1]}" "2 passed, 1 failed, 0 skipped"
    assert_contains "$output" "last: not run, because next failed"
    [[ ! -e ran ]]
}

@test "jobs of one class run side by side, and each one's output stays together" {
    run -0 run_script 'meet() { echo "echo $1 1; touch $1; until test -e $2; do sleep 0.1; done; echo $1 2"; }
        job a host "" "$(meet a b)"; job b host "" "$(meet b a)"'
    assert_contains "$output" $'a 1\na 2'
    assert_contains "$output" $'b 1\nb 2'
}

@test "classes take turns within their limits, beside the background, and a job that runs alone comes last" {
    run -0 run_script 'noted() { job "$1" "$2" "" "echo +$2 >>order; sleep 0.3; echo -$2 >>order"; }
        noted a alone; noted b host; noted c lab; noted d host; noted e host
        job f background "" "until grep -qs -- -lab order; do sleep 0.1; done; sleep 0.5; echo background >>order"'
    assert_equal "$(tail -n 5 order | xargs)" "+lab -lab background +alone -alone"
    awk '{ running += ($0 ~ /^[+]/) - ($0 ~ /^-/) } running > 2 { exit 1 }' order
}

@test "an unknown stage is refused" {
    run -2 "$ROOT/scripts/test" labs
    assert_contains "$output" "scripts/test all"
}
