# Logs of made-up cluster runs, for tests of --report.

# made_log [FILTER [PAIR_FILTER]]: prints the leader's log of a run that passed. Its NODES (6) nodes
# n0, n1 and so on have ports of 200 Gb/s, and each pair that SENDS (true) selects takes 2 us and
# moves 24 GB/s, which is 96%. The jq filters change the summary, and first each pair, in which
# $from and $to are the nodes' numbers. BEGAN is when the run began.
made_log() {
    jq -nc --argjson nodes "${NODES:-6}" --argjson began "${BEGAN:-1800000000}" '
        {type: "start", time_s: $began, run_id: $began, run_elapsed_s: 0, host: "n0", rank: 0, ranks: $nodes,
            tasks: 1, depth: 8, request_bytes: 65536, ack_bytes: 63, rdma_bytes: 0},
        ({type: "summary", format: 1, verdict: "pass", reasons: [], time_s: ($began + 60), host: "n0", rank: 0,
            pattern: "pairs", suspects: [], findings: [],
            nodes: [range($nodes) | {rank: ., host: "n\(.)", state: "ok"}],
            subnets: [{subnet: null, rtt_us: {reference: 2, limit: 4.2}, bytes_per_s: {reference: 24e9, limit: 22.32e9}}],
            ports: [range($nodes) | {host: "n\(.)", port: "mlx5_0:1", rate_gbps: 200}],
            pairs: [range($nodes) as $from | range($nodes) as $to | select($from != $to and ('"${SENDS:-true}"')) |
                {from: "n\($from)", to: "n\($to)", rtt_us: 2, bytes_per_s: 24e9} | '"${2:-.}"']} | '"${1:-.}"')'
}

# scaled CONDITION FIGURE FACTOR: prints a pair filter.
scaled() {
    echo "if $1 then .$2 *= $3 else . end"
}

# reported STATUS CONDITION ARGUMENT...: the JSON line of --report meets the jq condition.
reported() {
    run "-$1" --separate-stderr rds-stress --report "${@:3}" --json
    assert_json "last | $2"
}

# findings_are KIND:FAULT:HOSTS...: of the last JSON line in $output. Hosts are joined by commas.
findings_are() {
    # shellcheck disable=SC2154
    assert_equal "$(jq -rs '[last.findings[] | "\(.kind):\(.fault):\(.hosts | join(","))"] | join(" ")' <<<"$output")" "$*"
}
