#include "info/options.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <urds.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "info/view/views.h"

#define STOCK_FLAGS "ITcknprst" /* by enum view_id */
#define WATCH_MIN_NS (10 * NS_PER_MS)

enum {
    OPTION_JSON = 256,
    OPTION_WATCH,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_TASK,                                /* plus its enum info_task */
    OPTION_VIEW = OPTION_TASK + TASK_CHECK + 1, /* plus its enum view_id */
};

static const struct option long_options[] = {
    {"links", no_argument, NULL, OPTION_VIEW + VIEW_LINKS},
    {"devices", no_argument, NULL, OPTION_VIEW + VIEW_DEVICES},
    {"history", no_argument, NULL, OPTION_VIEW + VIEW_HISTORY},
    {"watch", optional_argument, NULL, OPTION_WATCH},
    {"traffic", optional_argument, NULL, OPTION_TASK + TASK_TRAFFIC},
    {"prometheus", no_argument, NULL, OPTION_TASK + TASK_PROMETHEUS},
    {"check", no_argument, NULL, OPTION_TASK + TASK_CHECK},
    {"json", no_argument, NULL, OPTION_JSON},
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    {0},
};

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
    fputs("    -v add every extra column to -I\n"
          "    -o LIST add the extra columns that LIST names, such as send_bytes,recv_bytes\n"
          "    -N repeat for every network namespace (needs root)\n\n"
          "Views:\n"
          "    --links         one row per link: process, state, queue pairs, queues, bytes\n"
          "    --devices       RDMA ports: state, rate, MTU, GIDs, firmware, error counters\n"
          "    --history       when each link went down, for how long, how often and why\n"
          "    --watch [TIME]  links, rates and events, every TIME (default 1 s) until Ctrl-C\n\n"
          "Each of these goes alone:\n"
          "    --check         whether this host is ready, and how to mend it; exits 1 if not\n"
          "    --traffic [TIME]      each port's bytes and packets every TIME: ours, NFS, other\n"
          "    --traffic -- COMMAND  the same once, for as long as COMMAND runs; has its status\n"
          "    --prometheus    metrics for node_exporter's textfile collector\n\n"
          "    --json          print one JSON object per row\n"
          "    --help, --version\n\n" NUMBER_TIME_HELP
          "RDS_STATE_DIR names the directory where endpoints publish, if not the usual one.\n",
          stdout);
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

/* getopt takes an optional value only after "=". A word that is no option can be nothing else. */
static int parse_interval(struct info_options *options, const char *complaint, int argc,
                          char **argv)
{
    const char *text = optarg;

    if (!text && optind < argc && argv[optind][0] != '-')
        text = argv[optind++];
    options->watch_ns = options->watch_ns ?: NS_PER_S;
    if (text && (number_parse_time(text, &options->watch_ns) || options->watch_ns < WATCH_MIN_NS))
        return refuse(complaint, text);
    return INFO_PROCEED;
}

static const char *task_option(enum info_task task)
{
    static const char *const names[] = {
        [TASK_TRAFFIC] = "--traffic", [TASK_PROMETHEUS] = "--prometheus", [TASK_CHECK] = "--check"};

    return names[task];
}

static int refuse_company(enum info_task task)
{
    return refuse("no table, view, -N or other task can go with", task_option(task));
}

static int take_task(struct info_options *options, enum info_task task, int argc, char **argv)
{
    if (options->task && options->task != task)
        return refuse_company(task);
    options->task = task;
    if (task != TASK_TRAFFIC)
        return INFO_PROCEED;
    return parse_interval(
        options, "--traffic takes a time of 10ms or more, or -- and a command, not", argc, argv);
}

static int take_option(struct info_options *options, int option, int argc, char **argv)
{
    switch (option) {
    case 'a':
        options->ipv6 = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    case 'N':
        options->all_namespaces = true;
        break;
    case 'o':
        options->extra_columns = optarg;
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case OPTION_WATCH:
        return parse_interval(
            options, "--watch takes a time of 10ms or more, such as 2 or 500ms, not", argc, argv);
    case OPTION_TASK + TASK_TRAFFIC:
    case OPTION_TASK + TASK_PROMETHEUS:
    case OPTION_TASK + TASK_CHECK:
        return take_task(options, (enum info_task)(option - OPTION_TASK), argc, argv);
    case OPTION_HELP:
        return print_help();
    case OPTION_VERSION:
        printf("rds-info version %s\n", urds_version());
        return EXIT_SUCCESS;
    case ':':
        return refuse("a list of columns must follow", "-o");
    case '?':
        return optopt && optopt < OPTION_JSON ? refuse_flag((char)optopt)
                                              : refuse("Invalid option", argv[optind - 1]);
    default:
        options->views[option >= OPTION_VIEW ? option - OPTION_VIEW
                                             : strchr(STOCK_FLAGS, option) - STOCK_FLAGS] = true;
    }
    return INFO_PROCEED;
}

static int settle_views(struct info_options *options)
{
    bool any = false;

    if (options->all_namespaces && options->watch_ns)
        return refuse("--watch shows one namespace, and cannot go with", "-N");
    for (int id = 0; id < VIEWS; id++) {
        any |= options->views[id];
        if (options->views[id] && options->watch_ns && id < STOCK_VIEWS)
            return refuse("--watch has a screen of its own, and cannot show", views[id].subject);
    }
    for (int id = 0; id < STOCK_VIEWS && !any; id++)
        options->views[id] = true;
    return INFO_PROCEED;
}

static int settle_task(const struct info_options *options)
{
    bool has_company =
        options->all_namespaces || (options->watch_ns && options->task != TASK_TRAFFIC);

    for (int id = 0; id < VIEWS; id++)
        has_company |= options->views[id];
    if (options->json && options->task == TASK_PROMETHEUS)
        return refuse("--prometheus is a format of its own, and cannot go with", "--json");
    return has_company ? refuse_company(options->task) : INFO_PROCEED;
}

int info_options_parse(struct info_options *options, int argc, char **argv)
{
    int option;

    *options = (struct info_options){0};
    while ((option = getopt_long(argc, argv, "+:avo:N" STOCK_FLAGS, long_options, NULL)) != -1) {
        int status = take_option(options, option, argc, argv);

        if (status != INFO_PROCEED)
            return status;
    }
    if (options->task == TASK_TRAFFIC && strcmp(argv[optind - 1], "--") == 0) {
        if (optind == argc)
            return refuse("a command must follow", "--");
        options->command = argv + optind;
    } else if (optind < argc) {
        return refuse("unexpected argument", argv[optind]);
    }
    return options->task ? settle_task(options) : settle_views(options);
}
