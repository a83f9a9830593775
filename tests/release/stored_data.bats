# Today's programs read the whole of the logs and the history that the release stored.

load ../lib/common
load ../lib/stress
load ../lib/cluster
load ../lib/release

setup() {
    need_release
    cd "$BATS_TEST_TMPDIR" || return
}

# assert_includes NEW OLD: the two have as many JSON lines, and each of NEW has every value of OLD's.
# A remedy or a text is not stored: the reader puts it into words.
assert_includes() {
    assert_equal "$(jq -nc --slurpfile new <(echo "$1") --slurpfile old <(echo "$2") '
        [$old | del(.[].remedy, .[].text) | paths(type != "array" and type != "object") as $path |
            getpath($path) as $was | ($new | getpath($path)) as $is | select($is != $was) | {$path, $was, $is}]')" "[]"
    assert_equal "$(wc -l <<<"$1")" "$(wc -l <<<"$2")"
}

# reports STATUS LOG...: today's report leaves out no line, and has the verdict of the release's.
reports() {
    local verdict='last | [.verdict, .reasons, .suspects]' old
    run "-$1" --separate-stderr "$OLD/bin/rds-stress" --report "${@:2}" --json
    old=$(jq -cs "$verdict" <<<"$output")
    run "-$1" --separate-stderr rds-stress --report "${@:2}" --json
    assert_equal "$(jq -cs "$verdict" <<<"$output")" "$old"
    rm -f page.html
    run "-$1" rds-stress --report "${@:2}" --html page.html
    [[ $output != *"left out"* ]]
    grep -q '</html>' page.html
}

@test "the logs of the release's runs between two hosts give their totals and verdicts" {
    local stress=("$OLD/bin/rds-stress" --local --rate 2000 --duration 200ms --interval 20ms --max-outage 60)
    "${stress[@]}" -v -t 2 -D 4k --log passed
    reports 0 passed
    assert_contains "$output" "$(jq -rs 'last | "\(.sent) sent, \(.received) answered"' passed)"
    run -1 "${stress[@]}" --max-p99 0.001us --log failed
    reports 1 failed
    assert_contains "$output" --max-p99
    "${stress[@]}" --sweep depth=1,2 --log sweep
    reports 0 sweep
    reports 0 sweep --baseline passed
}

@test "the logs of the release's cluster run and pings give their pairs and suspects" {
    list_hosts 3
    PROGRAM=$OLD/bin/rds-stress start_ranks "0 1 2" "${QUICK[@]}" --rate 2000
    ranks_end_with 0 "0 1 2"
    reports 0 rank[012].log
    assert_contains "$output" '3 nodes, 6 pairs'
    start rdsd "$OLD/bin/rdsd" --address 127.0.1.1
    wait_for_output rdsd ready
    "$OLD/bin/rds-ping" -c 3 -f -W 60 --json 127.0.1.1 >ping
    reports 0 ping
    assert_contains "$output" 'pings to 127.0.1.1'
    signal rdsd KILL
    finish rdsd
    run -1 sh -c "$OLD/bin/rds-ping --hosts $HOSTS -c 1 -W 100ms --transport tcp --json >pings"
    reports 1 pings
    assert_contains "$output" '127.0.1.0, 127.0.1.1, 127.0.1.2'
}

@test "the release's sample logs, with outages, port errors and a suspect, give the same verdicts" {
    local samples=$OLD/../tests/samples
    reports 1 "$samples"/soak_node{1,2}.jsonl
    assert_contains "$output" 'link_downed +1'
    reports 1 "$samples"/cluster_rank{0,3}.jsonl
    assert_contains "$output" '5 nodes, 20 pairs'
    reports 0 "$samples"/{bare,bare_sweep,ping}.jsonl
}

old_history_has() {
    "$OLD/bin/rds-info" --history --json | jq -es "$1" >/dev/null
}

@test "the history that the release's programs left is shown whole, also after today's have run" {
    start sample "$OLD/tests/sample_endpoint"
    start rdsd "$OLD/bin/rdsd"
    wait_for_output sample ready
    wait_for_output rdsd ready
    start ping "$OLD/bin/rds-ping" -i 20ms -W 60 127.0.0.1
    wait_for_output ping usec
    signal rdsd KILL
    wait_until 30 old_history_has 'any(.command == "rds-ping" and .downs == 1)'
    signal ping KILL
    signal sample TERM
    for name in ping sample rdsd; do finish $name; done
    old_history_has 'any(.downs == 2 and .down_s == 4) and any(.event == "killed" and .command == "rdsd")'

    old=$("$OLD/bin/rds-info" --history --json)
    run -0 --separate-stderr rds-info --history --json
    assert_equal "$stderr" ""
    assert_includes "$output" "$old"
    "$NEW/examples/hello" 127.0.0.7
    assert_includes "$(rds-info --history --json)" "$old"
    run -0 rds-info --history
    assert_contains "$output" "retry counter exceeded"
}

@test "rds-info shows a running endpoint of the release" {
    start sample "$OLD/tests/sample_endpoint"
    wait_for_output sample ready
    assert_includes "$(rds-info -Iknrst --links --json)" "$("$OLD/bin/rds-info" -Iknrst --links --json)"
    assert_equal "$(counter conn_reset)" 2
}
