#include "stress/option_table.h"

#include "common/base/number.h"
#include "common/cli/endpoint_options.h"
#include "stress/options.h"

#define AT(member) offsetof(struct options, member)
#define FLAG(member) OPTION_FLAG, NULL, AT(member), 1
#define STOCK_NUMBER(argument, member, max) OPTION_STOCK_NUMBER, argument, AT(member), max
#define NUMBER(member, max) OPTION_NUMBER, "N", AT(member), max
#define TIME(member) OPTION_TIME, "TIME", AT(member), 0
#define TEXT(argument, member) OPTION_TEXT, argument, AT(member), 0
#define SWITCH(member) STOCK_NUMBER("0|1", member, 1)

const struct option_spec option_table[] = {
    {"send-addr", 's', TEXT("ADDR", send_name), "be the active side, and connect to this host"},
    {"recv-addr", 'r', TEXT("ADDR", receive_name), "this side's address"},
    {"port", 'p', STOCK_NUMBER("PORT", plan.port, UINT16_MAX),
     "control port; tasks use the next ones (4000)"},
    {"local", 0, FLAG(local), "run both sides on this host"},
    {"serve", 0, FLAG(serve), "stay the passive side for run after run"},
    {"connect-retries", 0, STOCK_NUMBER("N", plan.connect_retries, UINT32_MAX),
     "try again each second to reach the passive side"},

    {"hosts", 0, TEXT("FILE", cluster.hosts_path), "test all these hosts: run this on each"},
    {"pattern", 0, TEXT("NAME", cluster.pattern_text),
     "pairs, ring, all-to-all, one-to-one, one-to-all or all-to-one"},
    {"rank", 0, NUMBER(cluster.rank, CLUSTER_MAX_NODES - 1),
     "this host's place in the list, from 0"},
    {"under-load", 0, FLAG(cluster.under_load), "probe the latency under the pattern too"},
    {"all-ports", 0, FLAG(cluster.all_ports), "test each subnet that the RDMA ports share"},
    {"round-time", 0, TIME(cluster.round_ns), "length of the load in each round (1s)"},
    {"join-timeout", 0, TIME(cluster.join_ns), "how long to wait for the next host (60s)"},
    {"outlier-latency", 0, TEXT("FACTOR", cluster.latency_text),
     "a pair may take this times the best (2.1)"},
    {"outlier-bandwidth", 0, TEXT("PCT", cluster.bandwidth_text),
     "a pair must reach this share of the best (93)"},
    {"retests", 0, NUMBER(cluster.retests, CLUSTER_MAX_RETESTS),
     "further tests of an outlier before it counts (2)"},

    {"tasks", 't', STOCK_NUMBER("N", plan.tasks, UINT16_MAX), "processes on each side (1)"},
    {"depth", 'd', STOCK_NUMBER("N", plan.depth, UINT32_MAX),
     "open requests per pair of tasks (1)"},
    {"req-bytes", 'q', STOCK_NUMBER("N", plan.request_size, UINT32_MAX), "request size (1024)"},
    {"ack-bytes", 'a', STOCK_NUMBER("N", plan.ack_size, UINT32_MAX), "ack size (63; IPv6: 96)"},
    {"time", 'T', STOCK_NUMBER("SECONDS", plan.run_time_s, UINT32_MAX),
     "length of the run (0: until a signal)"},
    {"duration", 0, TIME(duration_ns), "the same as a soak, which a reconnect fails"},
    {"tos", 'Q', STOCK_NUMBER("N", plan.tos, UINT8_MAX), "type of service (0)"},
    {"one-way", 'o', FLAG(plan.one_way), "only the active side sends requests"},
    {"verify", 'v', FLAG(plan.verify), "fill and check every payload"},
    {"rate", 0, NUMBER(plan.rate, PLAN_MAX_RATE), "at most this many requests a second per side"},
    {"pack", 0, FLAG(plan.pack), "put several waiting messages in one frame"},
    {"sweep", 0, TEXT("WHAT=LIST", sweep_text), "a run for each of size=64-64k or depth=1,8,32"},
    {"cpus", 0, TEXT("LIST", cpus_text), "pin this side's tasks to these CPUs, such as 0,2,8-11"},
    {"async", 0, FLAG(plan.async), "await a notice of how each send ended"},
    {"always-bursty", 0, FLAG(plan.bursty), "fill every pipeline, drain them all, and repeat"},
    {"sync-always-bursty", 0, FLAG(plan.bursts_in_step), "the same, with a side's tasks in step"},

    {"rdma-bytes", 'D', STOCK_NUMBER("N", plan.rdma_size, UINT32_MAX),
     "add a READ or WRITE of this size to each request"},
    {"rdma-buffers", 'I', STOCK_NUMBER("N", plan.rdma_buffers, URDS_MAX_BUFFERS),
     "buffers of -D bytes in each (1)"},
    {"rdma-mode", 'M', STOCK_NUMBER("N", plan.rdma_mode, RDMA_WRITE_ONLY),
     "0 alternates, 1 only READs, 2 only WRITEs (0)"},
    {"rdma-use-once", 0, SWITCH(plan.rdma_once), "a key dies with its first use (0)"},
    {"rdma-use-get-mr", 0, SWITCH(plan.rdma_get_mr), "put the key in the header too (0)"},
    {"rdma-cache-mrs", 0, SWITCH(plan.rdma_cache), "keep keys for the whole run (0)"},
    {"rdma-use-fence", 0, SWITCH(plan.rdma_fence), "send the ack with its READ, not after it (1)"},
    {"rdma-alignment", 0, STOCK_NUMBER("N", plan.rdma_alignment, UINT32_MAX),
     "the offset of buffers in their page (0)"},

    {"min-rate", 0, NUMBER(plan.limits.min_rate, PLAN_MAX_RATE),
     "fail below this many requests a second"},
    {"max-p99", 0, TIME(plan.limits.max_p99_ns), "fail if 1% of round trips take longer"},
    {"max-outage", 0, TIME(plan.limits.max_outage_ns), "fail on a longer stall (10s)"},
    {"max-reconnects", 0, NUMBER(plan.limits.max_reconnects, UINT32_MAX),
     "fail on more reconnects that nobody asked for"},

    {"report-summary", 'z', FLAG(plan.summary_only), "print no row each second"},
    {"report-cpu", 'c', FLAG(report_cpu), "measure CPU use"},
    {"details", 0, FLAG(output.details), "add the path, outages, percentiles and verdict"},
    {"json", 0, FLAG(output.json), "print JSON Lines instead"},
    {"log", 0, TEXT("FILE", output.log_path), "append JSON Lines to a file"},
    {"interval", 0, TIME(output.interval_ns), "the time between JSON records of the rate (1s)"},
    {"show-params", 0, FLAG(plan.show_params), "print the options first"},
    {"show-perfdata", 0, FLAG(plan.show_perfdata), "print rows as CSV, with counters"},
    {"show-histogram", 0, FLAG(output.show_histogram), "print a histogram of round trips"},
    {"show-outliers", 0, STOCK_NUMBER("USEC", outlier_us, UINT32_MAX),
     "report longer round trips on stderr"},
    {"trace", 'V', FLAG(plan.trace), "report each step on stderr"},
    {"rtprio", 'R', FLAG(plan.realtime), "report from a real-time process"},

    {"report", 0, TEXT("LOG...", for_report), "print the verdict of saved logs, and exit"},
    {"html", 0, TEXT("FILE", for_report), "with --report: write a page with plots"},
    {"baseline", 0, TEXT("LOG", for_report), "with --report: compare with an earlier run"},

    {"reset", 0, FLAG(reset), "reset the links of runs to the -s host, and exit"},
    {"cancel-sent-to", 0, FLAG(cancel_sent_to), "tasks cancel their sends when interrupted"},
    {"abort-after", 0, STOCK_NUMBER("SECONDS", abort_after_s, UINT32_MAX),
     "die of SIGALRM in mid-run"},
    {"help", 0, FLAG(help), "print this text"},
    {"version", 0, FLAG(version), "print the version"},

    /* These change nothing here. A stock peer gets all but the last. */
    {"use-cong-monitor", 0, SWITCH(plan.congestion_monitor), NULL},
    {"disable-inq", 0, FLAG(plan.no_inq), NULL},
    {"rdma-key-o-meter", 0, FLAG(plan.rdma_key_meter), NULL},
    {"rdma-use-notify", 0, SWITCH(ignored), NULL},
};

const size_t option_table_length = sizeof(option_table) / sizeof(option_table[0]);

void option_table_usage(FILE *to)
{
    fputs("rds-stress version " URDS_VERSION "\n"
          "Usage: rds-stress [options]            wait for one run (the passive side)\n"
          "       rds-stress -s HOST [options]    run against HOST (the active side)\n"
          "       rds-stress --hosts FILE [options]  on every node of a cluster\n"
          "       rds-stress --local [options]    run both sides here\n\n",
          to);
    for (size_t i = 0; i < option_table_length; i++) {
        const struct option_spec *spec = &option_table[i];
        char form[64];
        if (!spec->help)
            continue;
        int length = spec->letter ? sprintf(form, "-%c, ", spec->letter) : 0;
        sprintf(form + length, "--%s %s", spec->name, spec->argument ? spec->argument : "");
        fprintf(to, " %-25s %s\n", form, spec->help);
    }
    fputs("\n" ENDPOINT_OPTIONS_HELP ENDPOINT_PEER_HELP "\n" NUMBER_TIME_HELP
          "The status is 0 for a pass, 1 for a failure and 2 for bad usage.\n",
          to);
}
