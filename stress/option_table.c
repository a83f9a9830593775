#include "stress/option_table.h"

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "common/paths/flow.h"
#include "stress/options.h"

#define MEMBER(member, kind, value) OPTION_MEMBER(struct options, member, option_read_##kind, value)
#define FLAG(member) MEMBER(member, flag, NULL)
#define NUMBER(member, most) MEMBER(member, number, "N"), .max = (most)
#define TIME(member) MEMBER(member, time, "TIME"), .min = 1
#define TEXT(value, member) MEMBER(member, text, value)
/* The stock tool has these too. A bad value for one of them gets its message and exit status. */
#define STOCK .release = OPTION_STOCK
#define STOCK_NUMBER(value, member, most)                                                          \
    MEMBER(member, number, value), .max = (most), .complaint = "invalid number '%s'", STOCK
#define SWITCH(member) STOCK_NUMBER("0|1", member, 1)

static const struct option_spec specs[] = {
    {OPTION_HEADING("rds-stress version " URDS_VERSION "\n"
                    "Usage: rds-stress [options]            wait for one run (the passive side)\n"
                    "       rds-stress -s HOST [options]    run against HOST (the active side)\n"
                    "       rds-stress --hosts FILE [options]  on every node of a cluster\n"
                    "       rds-stress --local [options]    run both sides here\n\n",
                    25)},
    {"send-addr", 's', TEXT("ADDR", send_name), STOCK,
     .help = "be the active side, and connect to this host"},
    {"recv-addr", 'r', TEXT("ADDR", receive_name), STOCK, .help = "this side's address"},
    {"port", 'p', STOCK_NUMBER("PORT", plan.port, UINT16_MAX),
     .help = "control port; tasks use the next ones (4000)"},
    {"local", 0, FLAG(local), .help = "run both sides on this host"},
    {"serve", 0, FLAG(serve), .help = "stay the passive side for run after run"},
    {"connect-retries", 0, STOCK_NUMBER("N", plan.connect_retries, UINT32_MAX),
     .help = "try again each second to reach the passive side"},

    {"hosts", 0, TEXT("FILE", cluster.hosts_path),
     .help = "test all these hosts: run this on each"},
    {"pattern", 0, TEXT("NAME", cluster.pattern_text),
     .help = "pairs, quick, ring, all-to-all, one-to-one, one-to-all or all-to-one"},
    {"rank", 0, NUMBER(cluster.rank, CLUSTER_MAX_NODES - 1),
     .help = "this host's place in the list, from 0"},
    {"under-load", 0, FLAG(cluster.under_load), .help = "probe the latency under the pattern too"},
    {"all-ports", 0, FLAG(cluster.all_ports), .help = "test each subnet that the RDMA ports share"},
    {"together", 0, FLAG(cluster.together), .release = OPTION_SECOND_RELEASE,
     .help = "the same, with all of them under load at once"},
    {"topology", 0, TEXT("FILE", cluster.topology_path), .release = OPTION_SECOND_RELEASE,
     .help = "test and blame the links between these switches; also with --report"},
    {"round-time", 0, TIME(cluster.round_ns), .help = "length of the load in each round (1s)"},
    {"join-timeout", 0, TIME(cluster.join_ns), .help = "how long to wait for the next host (60s)"},
    {"outlier-latency", 0, TEXT("FACTOR", cluster.latency_text),
     .help = "a pair may take this times as long as its like (2.1)"},
    {"outlier-bandwidth", 0, TEXT("PCT", cluster.bandwidth_text),
     .help = "a pair must reach this share of the best (93)"},
    {"retests", 0, NUMBER(cluster.retests, CLUSTER_MAX_RETESTS),
     .help = "least further tests of an outlier before it counts (2)"},
    {"max-loss", 0, MEMBER(cluster.loss_percent, percent, "PERCENT"),
     .release = OPTION_SECOND_RELEASE, .help = "share of its packets that a pair may lose (0.1)"},

    {"tasks", 't', STOCK_NUMBER("N", plan.tasks, UINT16_MAX),
     .help = "processes on each side (1; in a cluster, by the port's rate)"},
    {"paired", 0, FLAG(plan.paired), .release = OPTION_SECOND_RELEASE,
     .help = "link task i only to the peer's task i"},
    {"depth", 'd', STOCK_NUMBER("N", plan.depth, UINT32_MAX),
     .help = "open requests per pair of tasks (1)"},
    {"req-bytes", 'q', STOCK_NUMBER("N", plan.request_size, UINT32_MAX),
     .help = "request size (1024)"},
    {"ack-bytes", 'a', STOCK_NUMBER("N", plan.ack_size, UINT32_MAX),
     .help = "ack size (63; IPv6: 96)"},
    {"time", 'T', STOCK_NUMBER("SECONDS", plan.run_time_s, UINT32_MAX),
     .help = "length of the run (0: until a signal)"},
    {"duration", 0, TIME(duration_ns), .help = "the same as a soak, which a reconnect fails"},
    {"tos", 'Q', STOCK_NUMBER("N", plan.tos, UINT8_MAX), .help = "type of service (0)"},
    {"one-way", 'o', FLAG(plan.one_way), STOCK, .help = "only the active side sends requests"},
    {"verify", 'v', FLAG(plan.verify), STOCK, .help = "fill and check every payload"},
    {"rate", 0, NUMBER(plan.rate, PLAN_MAX_RATE),
     .help = "at most this many requests a second per side"},
    {"paths", 0, NUMBER(plan.paths, FLOWS_MAX_A_PAIR), .min = 1, .release = OPTION_SECOND_RELEASE,
     .help = "also probe and trace N flows a pair, and name a lossy link"},
    {"pack", 0, FLAG(plan.pack), .help = "put several waiting messages in one frame"},
    {"sweep", 0, TEXT("WHAT=LIST", sweep_text),
     .help = "a run for each of size=64-64k or depth=1,8,32"},
    {"cpus", 0, TEXT("LIST", cpus_text),
     .help = "pin this side's tasks to these CPUs, such as 0,2,8-11"},
    {"async", 0, FLAG(plan.async), STOCK, .help = "await a notice of how each send ended"},
    {"always-bursty", 0, FLAG(plan.bursty), STOCK,
     .help = "fill every pipeline, drain them all, and repeat"},
    {"sync-always-bursty", 0, FLAG(plan.bursts_in_step), STOCK,
     .help = "the same, with a side's tasks in step"},

    {"rdma-bytes", 'D', STOCK_NUMBER("N", plan.rdma_size, UINT32_MAX),
     .help = "add a READ or WRITE of this size to each request"},
    {"rdma-buffers", 'I', STOCK_NUMBER("N", plan.rdma_buffers, URDS_MAX_BUFFERS),
     .help = "buffers of -D bytes in each (1)"},
    {"rdma-mode", 'M', STOCK_NUMBER("N", plan.rdma_mode, RDMA_WRITE_ONLY),
     .help = "0 alternates, 1 only READs, 2 only WRITEs (0)"},
    {"rdma-use-once", 0, SWITCH(plan.rdma_once), .help = "a key dies with its first use (0)"},
    {"rdma-use-get-mr", 0, SWITCH(plan.rdma_get_mr), .help = "put the key in the header too (0)"},
    {"rdma-cache-mrs", 0, SWITCH(plan.rdma_cache), .help = "keep keys for the whole run (0)"},
    {"rdma-use-fence", 0, SWITCH(plan.rdma_fence),
     .help = "send the ack with its READ, not after it (1)"},
    {"rdma-alignment", 0, STOCK_NUMBER("N", plan.rdma_alignment, UINT32_MAX),
     .help = "the offset of buffers in their page (0)"},

    {"min-rate", 0, NUMBER(plan.limits.min_rate, PLAN_MAX_RATE),
     .help = "fail below this many requests a second"},
    {"min-bandwidth", 0, MEMBER(plan.limits.min_bandwidth, bandwidth, "RATE"),
     .release = OPTION_SECOND_RELEASE, .help = "fail if a port moves less: 180Gb/s, 22GB/s or 90%"},
    {"max-p99", 0, TIME(plan.limits.max_p99_ns), .help = "fail if 1% of round trips take longer"},
    {"max-outage", 0, TIME(plan.limits.max_outage_ns), .help = "fail on a longer stall (10s)"},
    {"max-reconnects", 0, NUMBER(plan.limits.max_reconnects, UINT32_MAX),
     .help = "fail on more reconnects that nobody asked for"},

    {"report-summary", 'z', FLAG(plan.summary_only), STOCK, .help = "print no row each second"},
    {"report-cpu", 'c', FLAG(report_cpu), STOCK, .help = "measure CPU use"},
    {"details", 0, FLAG(output.details), .help = "add the path, outages, percentiles and verdict"},
    {"json", 0, FLAG(output.json), .help = "print JSON Lines instead"},
    {"log", 0, TEXT("FILE", output.log_path), .help = "append JSON Lines to a file"},
    {"interval", 0, TIME(output.interval_ns),
     .help = "the time between JSON records of the rate (1s)"},
    {"show-params", 0, FLAG(plan.show_params), STOCK, .help = "print the options first"},
    {"show-perfdata", 0, FLAG(plan.show_perfdata), STOCK,
     .help = "print rows as CSV, with counters"},
    {"show-histogram", 0, FLAG(output.show_histogram), STOCK,
     .help = "print a histogram of round trips"},
    {"show-outliers", 0, STOCK_NUMBER("USEC", outlier_us, UINT32_MAX),
     .help = "report longer round trips on stderr"},
    {"trace", 'V', FLAG(plan.trace), STOCK, .help = "report each step on stderr"},
    {"rtprio", 'R', FLAG(plan.realtime), STOCK, .help = "report from a real-time process"},

    {"report", 0, TEXT("LOG...", for_report), .help = "print the verdict of saved logs, and exit"},
    {"html", 0, TEXT("FILE", for_report), .help = "with --report: write a page with plots"},
    {"baseline", 0, TEXT("LOG...", for_report),
     .help = "with --report: compare with an earlier run"},
    {"max-regression", 0, TEXT("PCT", for_report), .release = OPTION_SECOND_RELEASE,
     .help = "with --baseline: fail if a figure is this much worse"},

    {"reset", 0, FLAG(reset), STOCK,
     .help = "reset our links, or else the kernel's, to the -s host"},
    {"cancel-sent-to", 0, FLAG(cancel_sent_to), STOCK,
     .help = "tasks cancel their sends when interrupted"},
    {"abort-after", 0, STOCK_NUMBER("SECONDS", abort_after_s, UINT32_MAX),
     .help = "die of SIGALRM in mid-run"},
    {"help", 0, FLAG(help), .help = "print this text"},
    {"version", 0, FLAG(version), .help = "print the version"},

    /* These four have no effect here. The first three are passed on to a stock peer. */
    {"use-cong-monitor", 0, SWITCH(plan.congestion_monitor)},
    {"disable-inq", 0, FLAG(plan.no_inq), STOCK},
    {"rdma-key-o-meter", 0, FLAG(plan.rdma_key_meter), STOCK},
    {"rdma-use-notify", 0, SWITCH(ignored)},
    /* As in the stock tool, this prints the usage text on stderr and fails. */
    {NULL, 'h', STOCK},

    {OPTION_HEADING("\n", 20)},
    ENDPOINT_OPTIONS(struct options, endpoint),
    ENDPOINT_PEER_OPTION(struct options, endpoint),
    {OPTION_HEADING("\n" NUMBER_TIME_HELP
                    "The status is 0 for a pass, 1 for a failure and 2 for bad usage.\n",
                    0)},
};

const struct option_table option_table = {OPTION_ROWS(specs), .operands = OPERANDS_END_OPTIONS,
                                          .indent = 1};

void option_table_usage(FILE *to)
{
    options_print_help(&option_table, to);
}
