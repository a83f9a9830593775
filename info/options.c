#include "info/options.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <urds.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "common/cli/options.h"
#include "info/views.h"

#define STOCK_FLAGS "ITcknprst" /* by enum view_id */
#define WATCH_MIN_NS (10 * NS_PER_MS)

#define MEMBER(member, reader, value) OPTION_MEMBER(struct info_options, member, reader, value)
#define FLAG(member) MEMBER(member, option_read_flag, NULL)
#define PATH(member) MEMBER(member, option_read_text, "FILE"), .release = OPTION_SECOND_RELEASE
#define VIEW(id) FLAG(views[id])
#define TASK(id) FLAG(tasks_given[id])

static bool read_interval(struct option_parser *parser, void *member)
{
    int64_t *interval_ns = member;
    *interval_ns = *interval_ns ?: NS_PER_S;
    return !parser->value ||
           (number_parse_time(parser->value, interval_ns) == 0 && *interval_ns >= WATCH_MIN_NS);
}

static bool read_traffic(struct option_parser *parser, void *member)
{
    struct info_options *options = member;
    options->tasks_given[TASK_TRAFFIC] = true;
    return read_interval(parser, &options->watch_ns);
}

static bool read_device(struct option_parser *parser, void *member)
{
    struct fabric_options *fabric = member;
    const char *colon = strchrnul(parser->value, ':');
    size_t length = (size_t)(colon - parser->value);
    uint64_t port = 0;

    if (!length || length >= sizeof(fabric->device) ||
        (*colon && (number_parse(colon + 1, UINT8_MAX, &port) != 0 || !port)))
        return false;
    snprintf(fabric->device, length + 1, "%s", parser->value);
    fabric->port = (unsigned)port;
    return true;
}

static bool read_routing(struct option_parser *parser, void *member)
{
    enum routing *routing = member;

    for (*routing = ROUTING_STATIC; *routing < ROUTINGS; ++*routing)
        if (strcmp(parser->value, routing_names[*routing]) == 0)
            return true;
    return false;
}

/* The lines of the stock tables are printed by print_stock_flags. */
static const struct option_spec specs[] = {
    {NULL, 'a', FLAG(ipv6)},
    {NULL, 'I', VIEW(VIEW_IB)},
    {NULL, 'T', VIEW(VIEW_TCP)},
    {NULL, 'c', VIEW(VIEW_COUNTERS)},
    {NULL, 'k', VIEW(VIEW_SOCKETS)},
    {NULL, 'n', VIEW(VIEW_CONNECTIONS)},
    {NULL, 'p', VIEW(VIEW_PATHS)},
    {NULL, 'r', VIEW(VIEW_RECEIVE_QUEUE)},
    {NULL, 's', VIEW(VIEW_SEND_QUEUE)},
    {NULL, 't', VIEW(VIEW_RETRANSMIT_QUEUE)},
    {NULL, 'v', FLAG(verbose), .help = "add every extra column to -I"},
    {NULL, 'o', MEMBER(extra_columns, option_read_text, "LIST"),
     .help = "add the extra columns that LIST names, such as send_bytes,recv_bytes"},
    {NULL, 'N', FLAG(all_namespaces), .help = "repeat for every network namespace (needs root)"},

    {OPTION_HEADING("\nViews:\n", 15)},
    {"links", 0, VIEW(VIEW_LINKS),
     .help = "one row per link: process, state, queue pairs, queues, bytes"},
    {"devices", 0, VIEW(VIEW_DEVICES),
     .help = "RDMA ports: state, rate, MTU, GIDs, firmware, error counters"},
    {"mesh", 0, VIEW(VIEW_MESH), .release = OPTION_SECOND_RELEASE,
     .help = "the peers that rdsd --probe watches: state, loss, round trip"},
    {"history", 0, VIEW(VIEW_HISTORY),
     .help = "when each link went down, for how long, how often and why"},
    {"watch", 0, MEMBER(watch_ns, read_interval, "TIME"), .value_is_optional = true,
     .help = "links, rates and events, every TIME (default 1 s) until Ctrl-C",
     .complaint = "--watch takes a time of 10ms or more, such as 2 or 500ms, not '%s'"},

    {OPTION_HEADING("\nEach of these goes alone:\n", 15)},
    {"check", 0, TASK(TASK_CHECK),
     .help = "whether this host is ready, and how to mend it; exits 1 if not"},
    {"traffic", 0, .read = read_traffic, .value_name = "TIME", .value_is_optional = true,
     .help = "     each port's bytes and packets every TIME: ours, NFS, other",
     .complaint = "--traffic takes a time of 10ms or more, or -- and a command, not '%s'"},
    {OPTION_HEADING(
        "    --traffic -- COMMAND  the same once, for as long as COMMAND runs; has its status\n",
        15)},
    {"mpi", 0, FLAG(mpi), .release = OPTION_SECOND_RELEASE,
     .help = "with --traffic -- COMMAND, also count its MPI messages on each node"},
    {"prometheus", 0, TASK(TASK_PROMETHEUS),
     .help = "metrics for node_exporter's textfile collector"},

    {OPTION_HEADING("\nAn InfiniBand subnet, through the management device; exits 1 on a fault:\n",
                    22)},
    {"fabric", 0, TASK(TASK_FABRIC), .release = OPTION_SECOND_RELEASE,
     .help = "its switches, hosts and links, and what is wrong with them"},
    {"baseline", 0, PATH(fabric.baseline),
     .help = "also what has changed since this --fabric --json"},
    {"html", 0, PATH(fabric.html), .help = "also draw it by tiers, as one page"},
    {"routing", 0, MEMBER(fabric.routing, read_routing, "KIND"), .release = OPTION_SECOND_RELEASE,
     .help = "static or adaptive; --json saves it for --topology",
     .complaint = "--routing takes static or adaptive, not '%s'"},
    {"route", 0, TASK(TASK_ROUTE), .release = OPTION_SECOND_RELEASE},
    {OPTION_HEADING(
        "    --route FROM TO        each hop between two hosts, given by name, GUID or LID\n", 22)},
    {"node-name-map", 0, PATH(fabric.name_map),
     .help = "names for GUIDs, as infiniband-diags has them"},
    {"thresholds", 0, PATH(fabric.thresholds),
     .help = "limits of error counters, as ibqueryerrors has them"},
    {"adapter", 0, MEMBER(fabric, read_device, "DEV[:PORT]"), .release = OPTION_SECOND_RELEASE,
     .help = "the local port, if not the first that is active",
     .complaint = "--adapter takes a name such as mlx5_0 or mlx5_0:1, not '%s'"},

    {OPTION_HEADING("\n", 15)},
    {"json", 0, FLAG(json), .help = "print one JSON object per row"},
    {"help", 0, FLAG(help)},
    {"version", 0, FLAG(version)},
    {OPTION_HEADING(
        "    --help, --version\n\n" NUMBER_TIME_HELP
        "RDS_STATE_DIR names the directory where endpoints publish, if not the usual one.\n",
        0)},
};

static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_IN_ORDER,
                                          .indent = 4};

static void print_stock_flags(void)
{
    puts("    -a include both IPv6 and IPv4 RDS connections");
    for (int id = 0; id < STOCK_VIEWS; id++)
        printf("    -%c %s\n", STOCK_FLAGS[id], views[id].subject);
}

static int print_help(void)
{
    puts("Usage: rds-info [OPTION]...\n"
         "Shows this host's RDS endpoints, the kernel's too, their links and its RDMA ports.\n\n"
         "Tables; with none of these or of the views below, all of them print:");
    print_stock_flags();
    options_print_help(&table, stdout);
    return EXIT_SUCCESS;
}

static int refuse(const char *problem, const char *word)
{
    char safe[80];

    warnx("%s '%s'; see rds-info --help", problem,
          text_safe(safe, sizeof(safe), word, strlen(word)));
    return EXIT_FAILURE;
}

static int refuse_flag(char flag)
{
    char safe[2];

    warnx("Invalid option '-%s'", text_safe(safe, sizeof(safe), &flag, 1));
    fputs("rds-info version " URDS_VERSION "\n"
          "The following options limit output to the given sources:\n",
          stderr);
    print_stock_flags();
    fflush(stdout);
    fputs("\n\nIf no options are given then all sources are used. --help lists more.\n", stderr);
    return EXIT_FAILURE;
}

static int refuse_option(const struct option_parser *parser, enum option_result result)
{
    if (result == OPTION_UNKNOWN)
        return parser->unknown_letter ? refuse_flag(parser->unknown_letter)
                                      : refuse("Invalid option", parser->value);
    if (result == OPTION_MISSING_VALUE && parser->spec->letter == 'o')
        return refuse("a list of columns must follow", "-o");
    if (result == OPTION_MISSING_VALUE)
        warnx("--%s needs a value; see rds-info --help", parser->spec->name);
    else
        warnx("%s; see rds-info --help", parser->complaint);
    return EXIT_FAILURE;
}

static int refuse_combination(enum info_task task)
{
    static const char *const names[TASKS] = {[TASK_TRAFFIC] = "--traffic",
                                             [TASK_PROMETHEUS] = "--prometheus",
                                             [TASK_CHECK] = "--check",
                                             [TASK_FABRIC] = "--fabric",
                                             [TASK_ROUTE] = "--route"};

    warnx("%s cannot be combined with a table, a view, -N or another mode; see rds-info --help",
          names[task]);
    return EXIT_FAILURE;
}

static int settle_views(struct info_options *options)
{
    bool any = false;

    if (options->all_namespaces && options->watch_ns)
        return refuse("--watch shows one namespace, and cannot go with", "-N");
    for (int id = 0; id < VIEWS; id++) {
        any |= options->views[id];
        if (options->views[id] && options->watch_ns && (id < STOCK_VIEWS || id == VIEW_MESH))
            return refuse("--watch has a screen of its own, and cannot show", views[id].subject);
    }
    for (int id = 0; id < STOCK_VIEWS && !any; id++)
        options->views[id] = true;
    return INFO_PROCEED;
}

static int settle_task(const struct info_options *options)
{
    bool is_combined =
        options->all_namespaces || (options->watch_ns && options->task != TASK_TRAFFIC);

    for (int id = 0; id < VIEWS; id++)
        is_combined |= options->views[id];
    for (enum info_task task = 0; task < TASKS; task++)
        is_combined |= options->tasks_given[task] && task != options->task;
    if (options->json && options->task == TASK_PROMETHEUS)
        return refuse("--prometheus is a format of its own, and cannot go with", "--json");
    return is_combined ? refuse_combination(options->task) : INFO_PROCEED;
}

static int settle_fabric(const struct info_options *options)
{
    const struct fabric_options *fabric = &options->fabric;
    bool scans = options->tasks_given[TASK_FABRIC] || options->tasks_given[TASK_ROUTE];

    if (fabric->html && !options->tasks_given[TASK_FABRIC])
        return refuse("--html needs", "--fabric");
    if (fabric->routing && !options->tasks_given[TASK_FABRIC])
        return refuse("--routing needs", "--fabric");
    if (!scans && (fabric->baseline || fabric->name_map || fabric->thresholds || fabric->device[0]))
        return refuse("--baseline, --node-name-map, --thresholds and --adapter need", "--fabric");
    if (options->task == TASK_ROUTE && !fabric->route[1])
        return refuse("two hosts must follow", "--route");
    return INFO_PROCEED;
}

/* The two operands after --route are its own. Returns whether this is one of them. */
static bool take_route_end(struct info_options *options, const char *operand)
{
    const char **ends = options->fabric.route;

    if (!options->tasks_given[TASK_ROUTE] || ends[1])
        return false;
    ends[ends[0] != NULL] = operand;
    return true;
}

/* The stock tool ignores operands, and collectors rely on that. With a mode or a view that it does
 * not have, an operand is more likely a mistake, such as a command with no "--" before it. */
static bool ignores_operands(const struct info_options *options)
{
    for (int id = STOCK_VIEWS; id < VIEWS; id++)
        if (options->views[id])
            return false;
    return !options->task && !options->watch_ns;
}

/* stray is the first operand before any "--". rest holds the words after the "--". */
static int settle_operands(struct info_options *options, const char *stray, char **rest)
{
    if (options->task == TASK_TRAFFIC && !stray && strcmp(rest[-1], "--") == 0) {
        options->command = rest;
        return rest[0] ? INFO_PROCEED : refuse("a command must follow", "--");
    }
    stray = stray ?: rest[0];
    return stray && !ignores_operands(options) ? refuse("unexpected argument", stray)
                                               : INFO_PROCEED;
}

int info_options_parse(struct info_options *options, int argc, char **argv)
{
    struct option_parser parser;
    const char *stray = NULL;

    *options = (struct info_options){0};
    options_begin(&parser, &table, options, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_OPERAND)
            stray = take_route_end(options, parser.value) ? stray : stray ?: parser.value;
        else if (result != OPTION_TAKEN)
            return refuse_option(&parser, result);
        if (options->help)
            return print_help();
        if (options->version) {
            printf("rds-info version %s\n", urds_version());
            return EXIT_SUCCESS;
        }
    }
    for (enum info_task task = 0; task < TASKS; task++)
        if (options->tasks_given[task])
            options->task = task;
    int status = settle_operands(options, stray, parser.operands);

    if (status == INFO_PROCEED)
        status = settle_fabric(options);
    if (status != INFO_PROCEED)
        return status;
    if (options->mpi && !options->command)
        return refuse("--mpi counts the messages of a command, so it needs",
                      "--traffic -- COMMAND");
    return options->task ? settle_task(options) : settle_views(options);
}
