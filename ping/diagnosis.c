#include "ping/diagnosis.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/output/summary.h"
#include "ping/interface.h"

struct finding {
    const char *name; /* for scripts */
    const char *cause, *remedy;
};

static const struct finding no_route = {
    "no_route", "no route, or no such host",
    "Check the address, that the host and its port are up, and the route (ip route get)"};
static const struct finding no_responder = {"no_responder",
                                            "the host is reachable, but no responder is listening",
                                            "Start rdsd there, serving this address and transport"};
static const struct finding no_answer = {
    "no_answer", "no answer to the connection request: no such host, or it or its rdsd is stopped",
    "Check the address, that the host and its port are up, and that rdsd is running there"};
static const struct finding port_down = {
    "port_down", "the local port is down",
    "Check its state (ip link, rds-info --devices), the cable and the switch"};
static const struct finding silent = {
    "silent", "connected, but the responder is silent",
    "Check that rdsd there is not stopped or starved of CPU, and that the path still carries data"};
static const struct finding no_kernel = {
    "no_responder", "the host is reachable, but kernel RDS is not listening",
    "Load rds_rdma there (rds_tcp for transport tcp), or drop --peer kernel if it runs rdsd"};
static const struct finding silent_kernel = {
    "silent", "connected, but the kernel sends no pong",
    "Check net.rds.ping_enable there, and that the path still carries data"};
static const struct finding unanswered_kernel = {
    "no_answer", "no answer to the connection request",
    "Check the address, that the host and its port are up, and over tcp that port 16385 is open "
    "in both directions"};
static const struct finding kernel_unconnected = {
    "no_answer", "this host's kernel RDS cannot connect to it",
    "Check the address, dmesg, and that it has the same RDS module loaded or runs rdsd --gateway. "
    "For a plain rdsd, use --transport verbs or tcp"};
static const struct finding too_large = {
    "mtu", "an empty ping is answered, so the path drops large packets",
    "Check that the MTU is the same on both hosts and every switch between; on a slow path, "
    "raise -W"};

static struct finding finding_from_link(const struct ping_run *run)
{
    enum urds_reason reason = run->trouble.reason;
    bool is_kernel = run->ledger.by_order;
    if (run->link_is_up || reason == URDS_REASON_SILENT)
        return is_kernel ? silent_kernel : silent;
    if (run->transport == URDS_TRANSPORT_KERNEL && run->trouble.type != URDS_EVENT_UNDELIVERABLE)
        return kernel_unconnected;
    if (!run->trouble.type || reason == URDS_REASON_NO_ANSWER)
        return is_kernel ? unanswered_kernel : no_answer;

    switch (reason) {
    case URDS_REASON_NO_ROUTE:
        return no_route;
    case URDS_REASON_NO_LISTENER:
    case URDS_REASON_CLOSED:
        return is_kernel ? no_kernel : no_responder;
    case URDS_REASON_PORT_DOWN:
    case URDS_REASON_DEVICE_GONE:
        return port_down;
    case URDS_REASON_NONE:
        return (struct finding){"send_failed", "pings cannot be sent", ""};
    default:
        return (struct finding){"link_failed", urds_reason_name(reason),
                                urds_reason_remedy(reason)};
    }
}

static void conclude(struct ping_run *run, const struct finding *finding, const char *observed)
{
    char host[URDS_ADDR_TEXT], path[SUMMARY_TEXT];
    const char *transport = run->has_path ? summary_path_text(&run->path, path)
                                          : urds_transport_name(run->options->attr.transport);
    run->diagnosis = finding->name;
    verdict_fail(&run->verdict, "no reply from %s (transport %s): %s%s%s%s. %s",
                 urds_addr_host(&run->destination, host), transport, finding->cause,
                 *observed ? " (" : "", observed, *observed ? ")" : "", finding->remedy);
}

/* A port that is down takes its routes with it, and so looks like a missing route or host. */
static bool conclude_port_down(struct ping_run *run)
{
    char observed[INTERFACE_TEXT];
    if (urds_addr_is_local(&run->destination) && run->has_path)
        return false;
    if (!interface_is_down(&run->source, &run->destination, observed))
        return false;
    conclude(run, &port_down, observed);
    return true;
}

void ping_diagnose_setup(struct ping_run *run)
{
    if (!run->setup_error)
        return;
    char cause[VERDICT_REASON_TEXT];
    snprintf(cause, sizeof(cause), "%s", urds_last_error());
    if (conclude_port_down(run))
        return;
    bool unreachable = run->setup_error == -ENETUNREACH || run->setup_error == -EHOSTUNREACH;
    if (unreachable && !run->endpoint) {
        conclude(run, &no_route, strerror(-run->setup_error));
        return;
    }
    /* With the endpoint open, it is the choice of a transport that failed, not the route. */
    run->diagnosis = run->endpoint ? "no_transport" : "setup_failed";
    verdict_fail(&run->verdict, "%s", cause);
}

static bool conclude_too_large(struct ping_run *run)
{
    const struct ping_options *options = run->options;
    if (!run->answers_empty)
        return false;

    char observed[64], timeout[NUMBER_TEXT];
    snprintf(observed, sizeof(observed), "%u bytes got no reply in %s", options->size,
             number_duration_text(options->timeout_ns, timeout));
    conclude(run, &too_large, observed);
    return true;
}

static void explain_silence(struct ping_run *run)
{
    if (!run->ledger.sent) {
        verdict_fail(&run->verdict, "the run was stopped before its first ping");
    } else if (!conclude_port_down(run) && !conclude_too_large(run)) {
        struct finding finding = finding_from_link(run);
        conclude(run, &finding, run->trouble.detail);
    }
}

static void check_loss(struct ping_run *run)
{
    const struct ledger *ledger = &run->ledger;
    uint64_t missed = ledger_lost(ledger) + ledger->late;
    double percent = 100.0 * (double)missed / (double)ledger->sent;
    if (percent <= run->options->max_loss_percent)
        return;

    char path[SUMMARY_TEXT];
    verdict_fail(&run->verdict,
                 "%" PRIu64 " of %" PRIu64 " pings (%.3g%%) were lost or late, above --max-loss "
                 "%g%% (transport %s). rds-info --history shows the link's failures",
                 missed, ledger->sent, percent, run->options->max_loss_percent,
                 summary_path_text(&run->path, path));
    if (ledger->newest_answered < ledger->sent) /* the outage lasted to the end */
        explain_silence(run);
}

void ping_judge(struct ping_run *run)
{
    const struct ledger *ledger = &run->ledger;
    char path[SUMMARY_TEXT];
    if (ledger->corrupt) {
        run->diagnosis = "corrupt";
        verdict_fail(&run->verdict,
                     "%" PRIu64 " replies differed from their pings (transport %s). Check the "
                     "memory and adapters of both hosts, and the counters in rds-info --devices",
                     ledger->corrupt, summary_path_text(&run->path, path));
    }
    if (ledger->received) {
        check_loss(run);
        summary_check_p99(&run->verdict, &ledger->rtt, run->options->max_p99_ns);
    } else if (!ledger->corrupt) {
        explain_silence(run);
    }
}
