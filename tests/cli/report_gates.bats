#!/usr/bin/env bats
# rds-stress --report: port totals, --min-bandwidth, --baseline and --max-regression.
# shellcheck disable=SC2154,SC2016

load ../lib/common
load ../lib/stress
load ../lib/made_log

SAMPLES=$ROOT/tests/samples
N3='$from == 3 or $to == 3'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    BEGAN=1700000000 made_log >before
}

# fails_with TEXT ARGUMENT...
fails_with() {
    run -1 --separate-stderr rds-stress --report "${@:2}"
    assert_contains "$stderr" "$1"
}

@test "each port's total and the cluster's are in the JSON, the text and the page" {
    made_log . "$(scaled '$to == 3' bytes_per_s 0.5)" >log
    reported 0 '.total_gbps == 1152 and .total_percent == 96 and .ports[3] == {host: "n3", port: "mlx5_0:1",
        rate_gbps: 200, sent_gbps: 192, sent_percent: 96, received_gbps: 96, received_percent: 48,
        idle_rtt_us: 2, loaded_rtt_us: null}' log
    run -0 rds-stress --report log --html page.html
    assert_contains "$output" 'total:      1.152 Tb/s (96% of 1.2 Tb/s), sent by 6 ports'
    grep -Eq '^n3 +mlx5_0:1 +200 +192.00 +96.0% +96.00 +48.0%$' <<<"$output"
    grep -Eq '^ 1 +24000 +- +24000 +12000 +24000 +24000  n1$' <<<"$output"
    [[ $(<page.html) == *'Ports, slowest first'*'Idle round trip'$'\n''<tr><td>n3<'*'48.0%'* ]]
}

@test "--min-bandwidth takes bits, bytes or a share, and is met by a figure that equals it" {
    for rate in 192Gb/s 24GB/s 96% '192 Gbps' 192gbit 0.192Tb/s 22.3GiB/s; do
        reported 0 '.findings == []' before --min-bandwidth "$rate"
    done
    for rate in 192.1Gb/s 24.1GB/s 96.1% 24.1GBps 22.4GiB/s; do
        reported 1 '.suspects == []' before --min-bandwidth "$rate"
        findings_are fabric:bandwidth:
    done
}

@test "a RATE that is ambiguous or no rate is refused" {
    for rate in 180 180G 180Gb 180gb/s 180gbps 180GBPS 180GB/S 0.9; do
        refuses 2 'could be bits or bytes' --report before --min-bandwidth "$rate"
    done
    for rate in '' fast -1Gb/s 1,5Gb/s 1e3Gb/s 0x10Gb/s 5Xb/s 0Gb/s 0% 101% 9999Tb/s; do
        refuses 2 "invalid rate '$rate' for --min-bandwidth" --local --min-bandwidth "$rate"
    done
}

@test "--min-bandwidth names the node, the direction, the pair or the groups that miss it" {
    made_log . "$(scaled "$N3" bytes_per_s 0.9)" >log
    reported 1 '.suspects == ["n3"]' log --min-bandwidth 90%
    findings_are node:bandwidth:n3
    made_log . "$(scaled '$to == 3' bytes_per_s 0.9)" >log
    reported 1 '.findings[0] | .port == "mlx5_0:1" and .direction == "receive"' log --min-bandwidth 90%
    findings_are port:bandwidth:n3
    made_log . "$(scaled '$from == 1 and $to == 4' bytes_per_s 0.9)" >log
    reported 1 '.suspects == []' log --min-bandwidth 90%
    findings_are pair:bandwidth:n1,n4
    made_log . "$(scaled '$from % 2 != $to % 2' bytes_per_s 0.9)" >log
    reported 1 '.suspects == []' log --min-bandwidth 90%
    findings_are group:bandwidth:n0,n2,n4,n1,n3,n5
}

@test "where pairs share a port, its total is judged" {
    made_log '.pattern = "all-to-all" | del(.ports)' ".bytes_per_s /= 5 | $(scaled '$from == 3' bytes_per_s 0.5)" >log
    reported 0 '.ports[3].sent_gbps == 96 and .ports[0].received_gbps == 172.8' log --min-bandwidth 96Gb/s
    reported 1 '.findings[0].direction == "send"' log --min-bandwidth 150Gb/s
    findings_are port:bandwidth:n3
    reported 1 '.suspects == []' log --min-bandwidth 180Gb/s
    SENDS='$to == 0' made_log '.pattern = "all-to-one" | del(.ports)' '.bytes_per_s /= 5' >log
    reported 0 '.ports[0].received_gbps == 192' log --min-bandwidth 190Gb/s
    reported 1 '.findings[0].direction == "receive"' log --min-bandwidth 193Gb/s
    findings_are port:bandwidth:n0
}

@test "--min-bandwidth never passes what it cannot judge" {
    made_log '.ports[2].rate_gbps = null' >log
    fails_with "the port's rate, which is unknown for n2" log --min-bandwidth 1%
    made_log . "if $N3 then .bytes_per_s = null else . end" >log
    fails_with '1 of the 6 ports went unmeasured, first that of n3' log --min-bandwidth 1%
    made_log 'del(.pairs, .nodes)' >log
    fails_with "needs the log of the cluster's leader" log --min-bandwidth 1kb/s
    for sample in ping bare_sweep; do
        fails_with "no port's bandwidth was measured" "$SAMPLES/$sample.jsonl" --min-bandwidth 1kb/s
    done
}

@test "--min-bandwidth judges a two-host log that has no port totals" {
    jq -c 'if .type == "summary" then . + {verdict: "pass", reasons: []} | .sides[].requests_per_s = 1000
        elif .type == "start" then . + {request_bytes: 1000, ack_bytes: 250, rdma_bytes: 0, planned_s: null} else . end' \
        "$SAMPLES/soak_node1.jsonl" >log
    reported 0 '.ports[0] | .sent_gbps == 0.01 and .received_percent == 0.4' log --min-bandwidth 10Mb/s
    reported 1 '.findings[0] | .kind == "pair" and (.hosts | length) == 2' log --min-bandwidth 0.5%
}

@test "without a gate, the text, the JSON and the page lead with what got worse" {
    made_log . "$(scaled "$N3" bytes_per_s 0.75)" >after
    run -0 rds-stress --report after --baseline before --html page.html
    assert_equal "${lines[0]}" 'worse:      n3, bandwidth: 24 GB/s before, 18 GB/s now (-25.0%)'
    [[ $(<page.html) == *'<h1>Pass, but worse than the baseline</h1><ul><li><b>worse:</b> n3, bandwidth'* ]]
    reported 0 'keys_unsorted[1] == "regressions" and .suspects == [] and .findings[0].fails == false and
        (.regressions | map(.now |= (. / 1e6 | round) | .worse_percent |= round)) == [{host: "n3", subnet: null, figure: "bytes_per_s", before: 24e9, now: 18000,
        worse_percent: 25, fails: false}]' after --baseline before
}

@test "--max-regression fails a node, a direction or the whole cluster that lost more" {
    made_log . "$(scaled "$N3" rtt_us 1.08)" >after
    reported 0 '.regressions == []' after --baseline before --max-regression 9
    reported 1 '.suspects == ["n3"]' after --baseline before --max-regression 7%
    findings_are node:latency:n3
    made_log . "$(scaled '$from == 3' bytes_per_s 0.5)" >after
    reported 1 '.findings[0].direction == "send"' after --baseline before --max-regression 20
    findings_are port:bandwidth:n3
    made_log . '.bytes_per_s *= 0.7' >after
    reported 1 '.suspects == []' after --baseline before --max-regression 20
    findings_are fabric:bandwidth:
    reported 0 '.regressions == []' before --baseline after --max-regression 0
}

@test "a regression of an uplink or in a ring fails, but makes no good node a suspect" {
    NODES=8 BEGAN=1700000000 made_log >before
    NODES=8 made_log . "$(scaled '($from < 2) != ($to < 2)' bytes_per_s 0.5)" >after
    reported 1 '.suspects == []' after --baseline before --max-regression 20
    export SENDS='$to == ($from + 1) % 6'
    BEGAN=1700000000 made_log '.pattern = "ring"' >before
    made_log '.pattern = "ring"' "$(scaled "$N3" bytes_per_s 0.5)" >after
    reported 1 '.suspects - ["n3"] == []' after --baseline before --max-regression 20
}

@test "--max-regression judges two hosts, and passes nothing that it cannot compare" {
    jq -c 'if .type == "summary" then .requests_per_s *= 2 else . end' "$SAMPLES/bare.jsonl" >faster
    fails_with 'now (-50.0%), past --max-regression 49%' "$SAMPLES/bare.jsonl" --baseline faster --max-regression 49
    reported 0 '.regressions[0].fails == false' "$SAMPLES/bare.jsonl" --baseline faster --max-regression 51
    made_log '.pattern = "ring"' >after
    fails_with 'the loads differ' after --baseline before --max-regression 10
    made_log 'del(.pairs, .nodes)' >after
    fails_with "the leader's log of the run" after --baseline before --max-regression 10
    head -n 1 before >unfinished
    fails_with 'the baseline has no summary' before --baseline unfinished --max-regression 10
    made_log '.pairs += [.pairs[] | .subnet = "rail2"]' >two-rails
    fails_with 'the baseline tested rail2' before --baseline two-rails --max-regression 10
    refuses 2 'needs --baseline' --report before --max-regression 10
    refuses 2 'from 0 to 100' --report before --baseline before --max-regression much
    refuses 2 'go with --report' --local --max-regression 10
}

@test "every name after --baseline is the baseline's, and what could be either is refused" {
    cp before before-1.log
    jq -c '.host = "n1" | .rank = 1 | del(.pairs, .nodes)' before >before-0.log
    made_log . '.bytes_per_s /= 2' >after-0.log
    reported 1 '.runs == 1 and .regressions[0].worse_percent == 50' after-*.log --baseline before-*.log --max-regression 10
    run -1 rds-stress --max-regression 10 --baseline before-*.log --report after-*.log
    assert_contains "$output" 'baseline:   before-1.log:1'
    refuses 2 'among the logs of both' --report ./*.log --baseline before-*.log
    refuses 2 'before-1.log was written at the same time as the baseline before-0.log' --report --baseline before-*.log
    refuses 2 '--report takes LOG...' --report --baseline before
    refuses 2 'at the same time as the baseline before:' --report after-0.log --baseline before --html page before-0.log
    BEGAN=1900000000 made_log '.verdict = "fail"' >later
    refuses 2 'later follows --baseline, but is no older' --report after-0.log --baseline before later
}

@test "the run's logs may follow a baseline of one log" {
    BEGAN=1900000000 made_log . '.bytes_per_s /= 2' >later
    reported 0 '.runs == 1 and .regressions[0].worse_percent == 50' --baseline before later
    reported 0 '.runs == 1 and .regressions[0].worse_percent == 50' --baseline before --html page later
}

# cells SHADE: how many cells of the page's bandwidth map have it.
cells() {
    grep -c "<rect class=\"s$1\".*B/s" page.html || true
}

@test "the heat map is red only where the verdict holds a limit against a pair" {
    made_log . "$(scaled "$N3" bytes_per_s 0.94) | $(scaled '$from == 0 and $to == 1' bytes_per_s 0.9)" >log
    run -0 rds-stress --report log --html page.html
    assert_equal "$(cells 1) $(cells 2) $(cells 4) $(cells 5)" '19 10 1 0'
    run -1 rds-stress --report log --html page.html --min-bandwidth 95%
    assert_equal "$(cells 4) $(cells 5)" '0 11'
    made_log '.subnets[0].bytes_per_s.limit = null' "$(scaled "$N3" bytes_per_s 0.1)" >log
    run -0 rds-stress --report log --html page.html
    assert_equal "$(cells 3) $(cells 4) $(cells 5) $(cells 6)" '10 0 0 0'
}

@test "in a large cluster, a lone bad pair has a ring and the text has the slowest ports" {
    NODES=70 made_log . "$(scaled '$from == 9 and $to == 50' bytes_per_s 0.5) | $(scaled '$from == 3' bytes_per_s 0.99)" >log
    run -1 rds-stress --report log --html page.html --min-bandwidth 90%
    assert_equal "$(grep -c '<circle' page.html) $(grep -c 'mlx5_0:1  ' <<<"$output")" '1 16'
    [[ $output == *'of rate'$'\n''n3 '* && $output != *'from each row'* ]]
}

@test "the page shows the findings as text, and keeps a group's nodes together" {
    made_log '. + {verdict: "fail", reasons: ["<b>slow"], findings: [{kind: "group", fault: "bandwidth", fails: true,
        hosts: ["n0", "n2", "n4", "n1", "n3", "n5"], groups: [["n0", "n2", "n4"], ["n1", "n3", "n5"]], detail: "<b>slow"},
        {kind: "port", fault: "differs", hosts: ["<b>"], port: "<b>", detail: "\u001b[2J"}]}' \
        "$(scaled '$from % 2 != $to % 2' bytes_per_s 0.6)" >log
    run -1 rds-stress --report log --html page.html
    assert_contains "$output" $'finding:    group, bandwidth: <b>slow\nnote:       port, differs: ?[2J'
    assert_equal "$(grep -o '&#60;b&#62;slow' page.html | wc -l) $(cells 5)" '1 18'
    assert_equal "$(sed -n 's/^<text class="end".*>\(n.\)<.*/\1/p' page.html | head -n 6 | xargs)" 'n0 n2 n4 n1 n3 n5'
    run ! grep -q '<b>' page.html
}

@test "a run that is still going gives its figures so far, and is no pass" {
    for rank in 0 1; do
        head -n 1 before | jq -c ".host = \"n$rank\" | .request_bytes = 1000 | .ack_bytes = 250 | ., (range(1; 3) as \$i |
            {type: \"interval\", time_s: (.time_s + 10 * \$i), length_s: 10, requests_per_s: (1e5 * \$i),
            served_per_s: 1.5e5, rtt_us: {p50: 30, p99: (100 * \$i)}})" >rank$rank
    done
    echo '{"type":"interval","time_s":1700000021,"length_s":1,"requests_per_s":null}' >>rank1
    reported 1 '.total_gbps == 3 and .ports[1].sent_gbps == 1.5 and (.so_far[1] | .duration_s == 20 and
        .received == 3e6 and .requests_per_s == 1.5e5 and .loaded_rtt_us == 30 and .worst_p99_us == 200)' rank[01]
    run -1 rds-stress --report rank[01] --html page.html --min-bandwidth 1kb/s
    assert_contains "$output" 'so far:     n1: 3000000 requests answered in 20 s, 150k a second; sent 1.5 Gb/s'
    grep -q 'the run has not finished' page.html
}

@test "findings for which the run or the report had no room are counted, and not said to be listed" {
    local notes='.findings = [range(8200) | {kind: "fabric", fault: "untested", fails: false, detail: "\(.)"}]'
    reported 0 'has("findings_omitted") | not' before
    made_log "$notes" >log
    reported 0 '(.findings | length) == 8192 and .findings_omitted == 8' log
    run -0 rds-stress --report log --html page.html
    assert_contains "$output" 'more, of which --json lists'
    assert_contains "$(<page.html)" 'more, of which --json lists'
    made_log "$notes | .findings |= .[:2] | .findings_omitted = 30" >log
    reported 0 '.findings_omitted == 30' log
}
