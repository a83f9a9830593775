# Cluster runs on a made-up fabric with a known fault, on the shipped limits. Load it after fabric.
# shellcheck disable=SC2154,SC2034

BATS_TEST_TIMEOUT=400
# Half the shipped --round-time still gives a pair some 70 requests a round.
JUDGED=("${SHAPED[@]}" --round-time 500ms --interval 100ms)

# start_judged OPTION...: on every node of the fabric.
start_judged() {
    start_fabric_ranks "$(seq -s ' ' 0 $((NODES - 1)))" "${JUDGED[@]}" "$@"
}

# concludes FILTER: the filter is true of the report on all the logs, in which `failing` gives the
# findings that fail the run. Every rank's own summary has the same verdict, suspects and findings.
concludes() {
    local rank same='{verdict, suspects, findings: [.findings[] | del(.first_s, .last_s)]}'
    report_on_ranks
    assert_json "def failing: [.findings[] | select(.fails)]; last | $1"
    for ((rank = 0; rank < NODES; rank++)); do
        assert_equal "$(tail -n 1 "$(log "rank$rank" log)" | jq -c "$same")" "$(jq -c "$same" <<<"$output")"
    done
}

# blames NODE FAULT [FILTER]: the node is the one suspect, and its finding the only one that fails.
blames() {
    concludes ".verdict == \"fail\" and .suspects == [\"$(node_address "$1")\"] and
        (failing | length == 1 and (.[0] | .fault == \"$2\" and (${3:-true})))"
}
