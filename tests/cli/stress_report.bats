#!/usr/bin/env bats
# rds-stress --report, on logs as they were stored and as people and accidents change them.
# shellcheck disable=SC2154

load ../lib/common
load ../lib/stress
load ../lib/cluster

SAMPLES=$ROOT/tests/samples
export TZ=UTC

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# says STATUS TEXT ARGUMENT...: on stdout or stderr.
says() {
    run "-$1" rds-stress --report "${@:3}"
    assert_contains "$output" "$2"
}

page_has() {
    local part
    for part; do
        grep -qF -- "$part" page.html || fail "the page lacks: $part" || return
    done
}

@test "a stored two-host soak gives its verdict, outages and ports again" {
    says 1 'verdict:    FAIL' "$SAMPLES"/soak_node{1,2}.jsonl --html page.html
    for part in 'host:       node1, Linux 6.1' 'path:       rxe0 port 1' 'link failures: 2' \
        'resets on request: 2' 'above --max-reconnects 0' 'RDMA port rxe0:1 of node2 counted errors'; do
        assert_contains "$output" "$part"
    done
    [[ $output =~ 'rxe0:1 of node2: ACTIVE at 2.5 Gb/s (1X SDR); errors: link_downed +1'.*'rxe0:1 of node1: '.*'no new errors' ]]
    page_has 'Requests a second' 'Round trip over time' '<path class="break" d="M' '<rect class="bar"' \
        'local port down'
    run ! grep -Eiq '<script|<link|<img|src=|url\(|href="[^#]|\bnan\b|\binf\b' page.html
}

@test "a stored cluster run puts its suspect first, and marks its row and column" {
    says 1 'suspects:   192.0.2.4' "$SAMPLES"/cluster_rank{3,0}.jsonl --html page.html
    assert_contains "$output" '5 nodes, 20 pairs, median idle round trip 40.19 us, median bandwidth 50.43 MB/s'
    assert_equal "$(grep -c 'does badly' <<<"$output")" 1
    [[ $(<page.html) == *'<h1>FAIL: the suspect is 192.0.2.4'*'<h3>Suspects'*'Node by node'*'The run'* ]]
    assert_equal "$(grep '<rect class="s6".*B/s' page.html | grep -c 192.0.2.4)" 8
    assert_equal "$(grep -c '<rect class="s6".*B/s' page.html)" 8
    says 1 'suspects:   192.0.2.4' "$SAMPLES/cluster_rank3.jsonl"

    jq -c 'if .pairs then .suspects = [] | .pairs[].bytes_per_s = 44e6 else . end' \
        "$SAMPLES/cluster_rank0.jsonl" >earlier
    says 1 'worse:      192.0.2.4, bandwidth: 44 MB/s before, 437.6 kB/s now (-99.0%)' \
        "$SAMPLES/cluster_rank0.jsonl" --baseline earlier
    assert_contains "$output" 'none before; 192.0.2.4 now'
    assert_equal "$(grep -c '^worse:' <<<"$output")" 1
}

@test "the logs that ranks and rds-ping --hosts write today are read" {
    list_hosts 3
    start_ranks "0 1 2" "${QUICK[@]}" --pattern pairs
    ranks_end_with 0 "0 1 2"
    says 0 '3 nodes, 6 pairs' rank[012].log --html page.html
    page_has 'No node is suspected' 'Node by node: bandwidth'
    run -1 sh -c "rds-ping --hosts $HOSTS -c 1 -W 100ms --transport tcp --json >pings"
    says 1 'suspects:   127.0.1.0, 127.0.1.1, 127.0.1.2' pings
}

@test "logs with no host, writer or histogram, a sweep's and a ping's all open" {
    says 0 'requests:   1501 sent, 1501 answered' "$SAMPLES/bare.jsonl" --html page.html
    page_has 'percentiles only' '<path class="reset" d="M' '<path class="line c0" d="M'
    says 0 'requests:   1000 sent' "$SAMPLES/bare_sweep.jsonl"
    says 0 'pings to 127.0.0.1' "$SAMPLES/ping.jsonl" --html page.html
    page_has 'Round trip over time'
}

@test "two runs that write one log at once are told apart, and agree with their own verdicts" {
    start good rds-stress --local --rate 100 --interval 10ms --log log
    wait_until 60 grep -qs '"requests_per_s":[1-9]' log
    run -1 rds-stress --local -p 5000 --rate 100 --duration 500ms --max-p99 0.001us --log log
    signal good INT
    finish good
    run -1 --separate-stderr rds-stress --report log --json
    assert_json 'last | .verdict == "fail" and (.reasons | length > 0 and all(contains("--max-p99")))'
    grep -v "$(jq -r 'select(.verdict == "fail") | .writer' log)" log >rest
    says 0 'verdict:    pass' rest
}

@test "line ends, a byte-order mark, blank lines, spacing and a title change nothing" {
    cp "$SAMPLES/soak_node2.jsonl" clean
    run -1 --separate-stderr rds-stress --report - <clean
    expected=$output
    for change in "sed 's/\$/\\r/'" "tr '\\n' '\\r'" "sed '1s/^/\\xef\\xbb\\xbf/'" "sed '\$G'" 'head -c -1' \
        'jq -cS .' "jq -c '(.. | numbers) |= tostring'" \
        "sed 's/,\"/ , \"/g'" "sed '\$a rds-stress: some stderr'"; do
        run -1 --separate-stderr sh -c "$change <clean | rds-stress --report -"
        assert_equal "$output" "$expected"
    done
    { printf 'Monday\n\n' && cat "$SAMPLES/bare.jsonl"; } >titled
    says 0 'left out 1 cut or foreign line, from line 1' titled
}

@test "a log that was cut anywhere is never a pass, nor is it once a good run follows" {
    size=$(wc -c <"$SAMPLES/bare.jsonl")
    for bytes in 1 "$(head -n 1 "$SAMPLES/bare.jsonl" | wc -c)" 1000 "$(head -n -1 "$SAMPLES/bare.jsonl" | wc -c)" $((size - 2)); do
        head -c "$bytes" "$SAMPLES/bare.jsonl" >part
        run -1 rds-stress --report part
        { cat part && echo && cat "$SAMPLES/ping.jsonl"; } >before
        says 1 'before:1 has no summary' before
        cat "$SAMPLES/ping.jsonl" part >after
        says 1 'after:9 has no summary' after --html page.html
    done
    page_has '2 runs' 'class="fail"'
}

@test "every run of every log counts" {
    cat "$SAMPLES"/{bare,bare_sweep}.jsonl >two
    says 0 'run 3 of 3: pass' two "$SAMPLES/ping.jsonl"
    sed -i '0,/"verdict":"pass"/s//"verdict":"perhaps"/' two
    says 1 'run 1: the run at two:1 did not pass' two
}

@test "--min-rate and --max-p99 judge a log anew" {
    says 0 'verdict:    pass' "$SAMPLES/bare.jsonl" --min-rate 499 --max-p99 109us
    says 1 'are 499.9, against --min-rate 500' "$SAMPLES/bare.jsonl" --min-rate 500
    says 1 'is 108 us, against --max-p99 107 us' "$SAMPLES/bare.jsonl" --max-p99 107us
}

@test "the limits hold for every node of a cluster, but not for one that only answered" {
    jq -c 'if .type == "summary" then . + {verdict: "pass", reasons: [], suspects: []} else . end' \
        "$SAMPLES/cluster_rank0.jsonl" >passed
    says 0 'verdict:    pass' passed --min-rate 100
    says 1 'of 192.0.2.4 are 106' passed --min-rate 2000
    says 1 'needs the logs of all 5 nodes, and has 1' passed --max-p99 1s
    jq -c 'if .type == "summary" then .sent = 0 | .requests_per_s = null | .nodes[0].requests_per_s = null
        else . end' passed >hub
    says 0 'verdict:    pass' hub --min-rate 100
}

@test "--baseline shows what changed, and warns of another load" {
    jq -c 'if .type == "summary" then .requests_per_s *= 2 elif .type == "port" then
        .after += {rate_gbps: 10, width: 4, firmware: "1.0"} else . end' "$SAMPLES/soak_node1.jsonl" >earlier
    says 1 'now (-50.0%)' "$SAMPLES/soak_node1.jsonl" --baseline earlier --html page.html
    assert_contains "$output" 'rxe0:1 of node1: ACTIVE at 10 Gb/s (4X SDR), firmware 1.0 before; ACTIVE at 2.5 Gb/s (1X SDR) now'
    [[ $output != *caution* ]]
    page_has 'Against the baseline' '<rect class="before"'
    says 0 'the loads differ' "$SAMPLES/bare.jsonl" --baseline earlier
}

@test "text from a log stays text, in the page and on the terminal" {
    for sample in "$SAMPLES"/*.jsonl; do
        [[ $sample != */fabric.jsonl ]] || continue # a scan of switches, which is no log
        jq -c '.type as $type | (.. | strings) += "<b a=\"x\">&lt;\u001b[2J\n" | .type = $type' "$sample" >'<b a=1>'
        run -1 rds-stress --report '<b a=1>' --baseline "$sample" --html page.html
        [[ $output != *$'\e'* ]]
        page_has '&#60;b a=&#34;x&#34;&#62;&#38;lt;?[2J?'
        run ! grep -q -e '<b ' -e $'\e' page.html
    done
}

@test "what is no log, or is past a limit, is refused with the cause" {
    : >empty
    gzip -c "$SAMPLES/bare.jsonl" >zipped
    jq . "$SAMPLES/bare.jsonl" >pretty
    iconv -t UTF-16 "$SAMPLES/bare.jsonl" >wide
    for file in empty zipped pretty wide; do
        says 1 "$file has no line of a run" $file
    done
    says 1 'cannot read absent: No such file' absent
    says 1 'cannot read .: Is a directory' .
    says 1 'cannot read absent' "$SAMPLES/bare.jsonl" --baseline absent
    sed 's/"format":1/"format":2/' "$SAMPLES/bare.jsonl" >later
    says 1 'later:7: this is a later format' later
    head -c 9M /dev/zero | tr '\0' x >long
    says 1 'long:1: the line is too large' long
    jq -nc '{type: "summary", pairs: [range(33) | {from: "a", to: "b", subnet: tostring}]}' >subnets
    says 1 'at most 32 subnets' subnets
}

@test "a page that cannot be written fails, and a log is never overwritten by one" {
    says 1 'cannot write to /dev/full' "$SAMPLES/bare.jsonl" --html /dev/full
    cp "$SAMPLES/bare.jsonl" precious
    says 2 'would overwrite precious' --html precious "$SAMPLES/ping.jsonl"
    cmp precious "$SAMPLES/bare.jsonl"
    says 2 '--report takes LOG...'
    says 2 '--report takes LOG...' precious --local
    refuses 2 'go with --report' --local --html page.html
}
