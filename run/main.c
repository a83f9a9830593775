/* urds-run: runs a program with its AF_RDS sockets on urds. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/cli/endpoint_options.h"
#include "common/cli/private_files.h"
#include "preload/environment.h"
#include "run/program.h"

#define EXIT_USAGE 2
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct run_options {
    struct urds_attr attr;
    bool help, version;
};

#define FLAG(member) OPTION_MEMBER(struct run_options, member, option_read_flag, NULL)

static const struct option_spec specs[] = {
    {OPTION_HEADING("Usage: urds-run [OPTION...] PROGRAM [ARGUMENT...]\n"
                    "Runs a program with its AF_RDS sockets on urds, and not in the kernel.\n"
                    "Options:\n",
                    18)},
    ENDPOINT_TRANSPORT_OPTION(struct run_options, attr),
    ENDPOINT_PEER_OPTION(struct run_options, attr),
    {"wait", 0, OPTION_MEMBER(struct run_options, attr, endpoint_read_wait_mode, "MODE"),
     .help = "auto (spin briefly, then sleep), spin (for up to 10 ms) or sleep",
     .complaint = "Bad --wait <%s>: use auto, spin or sleep"},
    {"help", 0, FLAG(help)},
    {"version", 0, FLAG(version)},
    {OPTION_HEADING(" --help, --version\n", 0)},
};

static const struct option_table table = {OPTION_ROWS(specs), .operands = OPERANDS_END_OPTIONS,
                                          .indent = 1};

static bool has_kernel_peers(const struct urds_attr *attr)
{
    return attr->flags & URDS_OPEN_KERNEL_PEERS;
}

static const char *check_transport(struct urds_attr *attr)
{
    const char *complaint = endpoint_options_finish(attr);

    if (!complaint && has_kernel_peers(attr) && attr->transport == URDS_TRANSPORT_SHM)
        return "kernel peers cannot be reached over shm; use verbs or tcp, or drop --peer kernel";
    return complaint;
}

/* Returns the command, or NULL after a complaint. */
static char **read_options(struct run_options *options, int argc, char **argv)
{
    struct option_parser parser;

    endpoint_options_init(&options->attr);
    options_begin(&parser, &table, options, argc, argv);
    for (enum option_result result; (result = options_next(&parser)) != OPTION_END;) {
        if (result == OPTION_TAKEN)
            continue;
        if (result == OPTION_BAD_VALUE) {
            warnx("%s", parser.complaint);
        } else {
            fprintf(stderr, "%s\n", parser.complaint);
            options_print_help(&table, stderr);
        }
        return NULL;
    }
    if (options->help || options->version)
        return parser.operands;

    const char *complaint = parser.operands[0] ? check_transport(&options->attr)
                                               : "name a program to run; see urds-run --help";

    if (complaint)
        warnx("%s", complaint);
    return complaint ? NULL : parser.operands;
}

static const char *printable(const char *text)
{
    static char safe[PATH_MAX];

    return text_safe(safe, sizeof(safe), text, sizeof(safe));
}

/* The limit on descriptors stays as it is, because a program that uses select relies on it. */
static void raise_locked_memory(void)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_MEMLOCK, &limit))
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool arrange_preloading(const char *program)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s", program);

    const char *obstacle = program_obstacle(path);

    if (obstacle) {
        warnx("cannot preload urds: %s %s", printable(path), obstacle);
        return false;
    }
    if (!private_file_find(PRELOAD_LIBRARY, path)) {
        warnx("cannot read %s; install urds again", printable(path));
        return false;
    }
    raise_locked_memory();
    return private_file_preload(path);
}

static int pass_wait_mode(uint32_t mode)
{
    if (mode == URDS_WAIT_AUTO)
        return unsetenv(PRELOAD_WAIT_VARIABLE);
    return setenv(PRELOAD_WAIT_VARIABLE, mode == URDS_WAIT_SPIN ? "spin" : "sleep", 1);
}

static bool pass_settings(const struct urds_attr *attr)
{
    if ((attr->transport && setenv("RDS_TRANSPORT", urds_transport_name(attr->transport), 1)) ||
        pass_wait_mode(attr->wait_mode) ||
        (has_kernel_peers(attr) ? setenv(PRELOAD_PEER_VARIABLE, "kernel", 1)
                                : unsetenv(PRELOAD_PEER_VARIABLE))) {
        warn("cannot set the environment");
        return false;
    }
    return true;
}

static int run(const struct urds_attr *attr, char **command)
{
    char path[PATH_MAX];

    if (!program_find(command[0], path)) {
        warnx("cannot find the program %s", printable(command[0]));
        return EXIT_NOT_FOUND;
    }
    if (!pass_settings(attr) ||
        (attr->transport != URDS_TRANSPORT_KERNEL && !arrange_preloading(path)))
        return EXIT_CANNOT_RUN;

    const char *name = printable(path);

    execvp(path, command);
    warn("cannot run %s", name);
    return EXIT_CANNOT_RUN;
}

int main(int argc, char **argv)
{
    struct run_options options = {0};
    char **command = read_options(&options, argc, argv);

    if (!command)
        return EXIT_USAGE;
    if (options.help)
        options_print_help(&table, stdout);
    else if (options.version)
        printf("urds-run version %s\n", urds_version());
    else
        return run(&options.attr, command);
    return EXIT_SUCCESS;
}
