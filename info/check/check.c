#include "info/check/check.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/output/jsonl.h"
#include "info/check/self_test.h"
#include "info/links/devices.h"
#include "info/links/port_addresses.h"

#define DETAIL_TEXT 1024
#define BEST_MTU 4096
#define ROCE_HEADERS 60          /* IPv4, UDP, the transport and RDMA headers, and the CRC */
#define LOCKED_NEEDED (6U << 20) /* an endpoint's 5 MiB, and the adapter's queues */
#define START_RDSD "Start it: systemctl enable --now rdsd, or run rdsd"

enum grade {
    GRADE_OK,
    GRADE_WARNING, /* it works, but not as well as it could */
    GRADE_PROBLEM,
    GRADES
};

struct check {
    struct jsonl json;
    const struct port *port; /* that findings are about, or NULL */
    unsigned counts[GRADES];
    bool has_usable_port, has_tried_rdsd;
};

static void write_finding(struct check *check, const char *grade, const char *name,
                          const char *detail, const char *remedy)
{
    struct json_object *row = jsonl_line("check");

    jsonl_add_string(row, "check", name);
    jsonl_add_string(row, "status", grade);
    jsonl_add_string(row, "device", check->port ? check->port->device : NULL);
    jsonl_add_nonzero(row, "port", check->port ? check->port->number : 0);
    jsonl_add_string(row, "detail", detail);
    jsonl_add_string(row, "remedy", remedy);
    jsonl_write(&check->json, row);
}

__attribute__((format(printf, 5, 6))) static void find(struct check *check, enum grade grade,
                                                       const char *name, const char *remedy,
                                                       const char *format, ...)
{
    static const char *const grades[GRADES] = {"ok", "warning", "problem"};
    char detail[DETAIL_TEXT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    text_safe(detail, sizeof(detail), detail, sizeof(detail));
    check->counts[grade]++;
    if (check->json.to_stdout) {
        write_finding(check, grades[grade], name, detail, remedy);
        return;
    }
    printf("%-8s %-8s ", grades[grade], name);
    if (check->port)
        printf("%s:%u: ", check->port->device, check->port->number);
    puts(detail);
    if (remedy)
        printf("%18s%s\n", "", remedy);
    fflush(stdout);
}

static const char *state_remedy(const struct port *port)
{
    if (port_is_ethernet(port))
        return "Bring its interface up (ip link set IF up), and check the cable and the switch";
    if (strcmp(port->physical_state, "LinkUp") == 0)
        return "The cable works, but no subnet manager has set the port up: start opensm, or the "
               "switch's";
    if (strcmp(port->physical_state, "Disabled") == 0)
        return "Enable the port with ibportstate";
    return "Check the cable and the switch's port";
}

static void check_mtu(struct check *check)
{
    const struct port *port = check->port;
    uint64_t frame;

    if (!port->mtu)
        find(check, GRADE_PROBLEM, "mtu",
             "Install the device's provider (ibverbs-providers or libibverbs), load ib_uverbs, and "
             "let this user open /dev/infiniband/uverbs*",
             "the MTU is unknown, since libibverbs cannot open the device");
    else if (port_is_ethernet(port) && port_interface_number(port, "mtu", &frame) &&
             frame < port->mtu + ROCE_HEADERS)
        find(check, GRADE_PROBLEM, "mtu", "Raise the interface's MTU (ip link set IF mtu 4200)",
             "MTU %u, whose packets do not fit the %" PRIu64 " of %s", port->mtu, frame,
             port->interface);
    else if (port->mtu < BEST_MTU)
        find(check, GRADE_WARNING, "mtu",
             port_is_ethernet(port)
                 ? "For full bandwidth, set an MTU of 4200 or more on every host and switch"
                 : "For full bandwidth, have the subnet manager and the switches allow 4096",
             "MTU %u", port->mtu);
    else
        find(check, GRADE_OK, "mtu", NULL, "MTU %u", port->mtu);
}

static void judge_rdsd(struct check *check, const struct trial *trial, const char *where)
{
    check->has_tried_rdsd = true;
    if (trial->answered)
        find(check, GRADE_OK, "rdsd", NULL, "rdsd answers pings %s", where);
    else if (trial->reason == URDS_REASON_NO_LISTENER)
        find(check, GRADE_PROBLEM, "rdsd",
             START_RDSD ". If it runs, see its --address and --transport, and restart it",
             "no rdsd listens %s, so other hosts' pings will fail", where);
    else
        find(check, GRADE_PROBLEM, "rdsd",
             "See that rdsd runs and is not stopped; rds-ping of this address says more",
             "rdsd does not reply %s%s%s", where, trial->reason ? ": " : "",
             trial->reason ? urds_reason_name(trial->reason) : "");
}

static void check_endpoint(struct check *check, const struct urds_addr *addr)
{
    struct trial trial = trial_run(addr, URDS_TRANSPORT_VERBS);
    char host[URDS_ADDR_TEXT], where[2 * URDS_ADDR_TEXT];

    snprintf(where, sizeof(where), "on %s over verbs", urds_addr_host(addr, host));
    if (!trial.opened) {
        find(check, GRADE_PROBLEM, "endpoint",
             "Unless that names the remedy, load rdma_ucm and let this user open "
             "/dev/infiniband/rdma_cm",
             "cannot open an endpoint %s: %s", where, trial.cause);
        return;
    }
    find(check, GRADE_OK, "endpoint", NULL, "an endpoint opens %s", where);
    judge_rdsd(check, &trial, where);
}

/* Many hosts have a spare port. One that has no address is taken for that, if another will do. */
static void check_port(struct check *check)
{
    const struct port *port = check->port;
    enum grade if_spare = check->has_usable_port ? GRADE_WARNING : GRADE_PROBLEM;
    char text[PORT_TEXT], host[URDS_ADDR_TEXT];
    struct urds_addr addr;
    bool has_address = port_usable_address(port, &addr);

    if (!port_is_active(port)) {
        find(check, has_address ? GRADE_PROBLEM : if_spare, "port", state_remedy(port), "%s",
             port_condition_text(port, text));
        return;
    }
    find(check, GRADE_OK, "port", NULL, "%s", port_condition_text(port, text));
    check_mtu(check);
    if (has_address) {
        find(check, GRADE_OK, "address", NULL, "%s", urds_addr_host(&addr, host));
        check_endpoint(check, &addr);
    } else if (port->interface[0]) {
        find(check, if_spare, "address", "Give it one (ip address add ADDRESS/PREFIX dev IF)",
             "no IP address on %s", port->interface);
    } else {
        find(check, if_spare, "address",
             port_is_ethernet(port) ? "Bring its interface up, and give it an address"
                                    : "Load ib_ipoib, and give its interface an address",
             "no network interface");
    }
}

static void check_ports(struct check *check)
{
    struct ports ports;
    struct urds_addr addr;
    int error = ports_read(&ports);

    if (error)
        find(check, GRADE_PROBLEM, "device", "Mount sysfs, and let this user read it",
             "cannot read the RDMA ports: %s", strerror(-error));
    else if (!ports.count)
        find(check, GRADE_PROBLEM, "device",
             "Load the adapter's driver, or add Soft-RoCE: rdma link add rxe0 type rxe netdev IF",
             "this host has no RDMA device, so only --transport tcp can reach another");
    for (size_t i = 0; i < ports.count; i++)
        check->has_usable_port |=
            port_is_active(&ports.list[i]) && port_usable_address(&ports.list[i], &addr);
    for (size_t i = 0; i < ports.count; i++) {
        check->port = &ports.list[i];
        check_port(check);
    }
    check->port = NULL;
    ports_free(&ports);
}

static void check_rdsd_without_verbs(struct check *check)
{
    struct urds_addr loopback;

    urds_addr_resolve(&loopback, "127.0.0.1", 0);
    struct trial trial = trial_run(&loopback, URDS_TRANSPORT_AUTO);
    if (trial.opened)
        judge_rdsd(check, &trial, "on 127.0.0.1");
    else
        find(check, GRADE_PROBLEM, "endpoint", "See that lo is up (ip link set lo up)",
             "cannot open an endpoint on 127.0.0.1: %s", trial.cause);
}

static void check_locked_memory(struct check *check)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_MEMLOCK, &limit);
    uint64_t kib = limit.rlim_cur >> 10;
    if (limit.rlim_cur == RLIM_INFINITY)
        find(check, GRADE_OK, "memlock", NULL, "locked memory is unlimited");
    else if (limit.rlim_cur >= LOCKED_NEEDED)
        find(check, GRADE_OK, "memlock", NULL, "locked memory is limited to %" PRIu64 " KiB", kib);
    else
        find(check, geteuid() ? GRADE_PROBLEM : GRADE_WARNING, "memlock",
             "Raise ulimit -l: '* - memlock unlimited' in /etc/security/limits.conf, and "
             "LimitMEMLOCK=infinity for services such as slurmd",
             "locked memory is limited to %" PRIu64 " KiB, and an endpoint needs %u KiB%s", kib,
             LOCKED_NEEDED >> 10, geteuid() ? "" : "; only root is exempt");
}

static bool is_loaded(const char *module)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/module/%s", ports_sysfs(), module);
    return access(path, F_OK) == 0;
}

/* A site that has set RDS_TRANSPORT has chosen between the two stacks. */
static void check_kernel(struct check *check)
{
    int chosen = urds_transport_parse(getenv("RDS_TRANSPORT") ?: "auto");
    bool has_chosen = chosen == URDS_TRANSPORT_VERBS || chosen == URDS_TRANSPORT_KERNEL;

    if (is_loaded("rds_rdma") && has_chosen)
        find(check, GRADE_OK, "kernel", NULL, "rds_rdma is loaded, and RDS_TRANSPORT picks %s",
             urds_transport_name((enum urds_transport)chosen));
    else if (is_loaded("rds_rdma"))
        find(check, GRADE_PROBLEM, "kernel",
             "Set RDS_TRANSPORT to verbs or kernel; or, if nothing uses it, modprobe -r rds_rdma",
             "rds_rdma is loaded: the tools pick it, and so cannot reach a host that runs only "
             "rdsd, and it holds the port of rdsd --gateway");
    else if (is_loaded("rds_tcp"))
        find(check, GRADE_WARNING, "kernel", "If nothing uses it, modprobe -r rds_tcp",
             "rds_tcp is loaded: the tools pick it for addresses with no RDMA device, and it "
             "holds the TCP port of rdsd --gateway");
    else
        find(check, GRADE_OK, "kernel", NULL, "kernel RDS has no transport loaded");
}

static void conclude(struct check *check)
{
    unsigned problems = check->counts[GRADE_PROBLEM], warnings = check->counts[GRADE_WARNING];
    struct json_object *row = jsonl_line("readiness");

    jsonl_add_bool(row, "ready", !problems);
    jsonl_add_uint(row, "problems", problems);
    jsonl_add_uint(row, "warnings", warnings);
    jsonl_write(&check->json, row);
    if (!check->json.to_stdout)
        printf("This host is %sready: %u problem%s, %u warning%s.\n", problems ? "not " : "",
               problems, problems == 1 ? "" : "s", warnings, warnings == 1 ? "" : "s");
}

int check_run(const struct info_options *options)
{
    struct check check = {.json.to_stdout = options->json};

    check_ports(&check);
    if (!check.has_tried_rdsd)
        check_rdsd_without_verbs(&check);
    check_locked_memory(&check);
    check_kernel(&check);
    conclude(&check);
    return check.counts[GRADE_PROBLEM] || check.json.error ? EXIT_FAILURE : EXIT_SUCCESS;
}
