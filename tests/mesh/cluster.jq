# A made-up cluster for rules.bats, and the series that Prometheus would scrape from it every 15 s.

def healthy: [range(6) | "n\(.)"] as $names | {
    nodes: [$names[] | {name: ., lateness: 0.00006, rate: [100, 100], errors: 0, refused: 0, active: 1}],
    paths: [$names[] as $from | $names[] | select(. != $from)
        | {instance: $from, peer: ., port: ("a", "b"), outbound: 0, inbound: 0}]};

def paths(which; change): (.paths[] | select(which)) |= change;
def node(index; change): .nodes[index] |= change;

# Each takes what holds before the fault, and what holds after it.
def gauge($before; $after): "\($before)x7 \($after)x32";
def counter($before; $after): "0+\($before * 15)x7 \($before * 105 + $after * 15)+\($after * 15)x32";

def series($name; $labels; $values):
    {series: "urds_\($name){job=\"urds\",\($labels | to_entries | map("\(.key)=\"\(.value)\"") | join(","))}", values: $values};

# A path that flaps is down at one scrape in four.
def flapping($up; $down): "\($up)x7" + " \($down) \($up) \($up) \($up)" * 9;

def path_series: {instance, peer, port: "\(.port):1", peer_port: .port} as $labels | (if .fault then 0 else 10 end) as $answered |
    series("probe_up"; $labels; if .flaps then flapping(1; 0) else gauge(1; $answered / 10) end),
    (select(.fault) | series("probe_fault"; $labels + {cause: .fault}; "_x8 1x32")),
    series("probes_sent_total"; $labels; counter(10; 10)),
    series("probes_lost_total"; $labels; counter(0; if .flaps then 2 else 10 - $answered + 10 * (.outbound + .inbound) end)),
    (("outbound", "inbound") as $way | series("probes_dropped_total"; $labels + {direction: $way}; counter(0; 10 * .[$way]))),
    series("probe_rtt_seconds_bucket"; $labels + {le: ("1e-05", "0.001")}; counter(10; if .slow then 0 else $answered end)),
    series("probe_rtt_seconds_bucket"; $labels + {le: ("0.0025", "+Inf")}; counter(10; $answered));

def node_series: {instance: .name} as $node | ($node + {device: "a", port: 1}) as $port |
    series("probe_self_info"; $node + {peer: .name}; gauge(1; 1)),
    series("probe_hosts"; $node; gauge(6; 6)),
    series("probe_reload_failed"; $node; gauge(0; .refused)),
    series("probe_wakeups_total"; $node; counter(10; 10)),
    series("probe_wakeup_delay_seconds_total"; $node; counter(0.001; 10 * .lateness)),
    series("port_active"; $port; gauge(1; .active)),
    series("port_info"; $port + {firmware: "1", link_layer: "InfiniBand"}; gauge(1; 1)),
    series("port_rate_bytes_per_second"; $port; gauge(.rate[0]; .rate[1])),
    series("port_errors_allowed"; $port + {counter: "symbol_error"}; gauge(10; 10)),
    series("port_errors_total"; $port + {counter: "symbol_error"}; counter(0; .errors)),
    series("port_errors_total"; $port + {counter: "out_of_buffer"}; counter(5; 5));

def promtool_test($rules): {
    rule_files: [$rules], evaluation_interval: "15s",
    tests: [{interval: "15s", input_series: [(.paths[] | path_series), (.nodes[] | node_series)],
        promql_expr_test: [{eval_time: "10m", exp_samples: [],
            expr: "group by (alertname, direction, instance, peer, peer_port) (last_over_time(ALERTS{alertstate=\"firing\"}[10m]))"}]}]};
