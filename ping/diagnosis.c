#include "ping/diagnosis.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/number.h"
#include "common/fabric/addresses.h"
#include "common/measure/thresholds.h"
#include "common/output/summary.h"
#include "ping/datagram.h"

/* With --hosts, a host that answered at first fails once it has been silent for this long. */
#define LONG_SILENCE_NS (2 * NS_PER_S)
#define LONG_SILENCE_PINGS 3

struct explanation {
    enum diagnosis_code code;
    const char *cause, *remedy;
};

static const struct explanation no_route = {
    DIAGNOSIS_NO_ROUTE, "no route, or no such host",
    "Check the address, that the host and its port are up, and the route (ip route get)"};
static const struct explanation no_responder = {
    DIAGNOSIS_NO_RESPONDER, "the host is reachable, but no responder is listening",
    "Start rdsd there, serving this address and transport"};
static const struct explanation no_answer = {
    DIAGNOSIS_NO_ANSWER,
    "no answer to the connection request: no such host, or it or its rdsd is stopped",
    "Check the address, that the host and its port are up, and that rdsd is running there"};
static const struct explanation port_down = {
    DIAGNOSIS_PORT_DOWN, "the local port is down",
    "Check its state (ip link, rds-info --devices), the cable and the switch"};
static const struct explanation silent = {
    DIAGNOSIS_SILENT, "connected, but the responder is silent",
    "Check that rdsd there is not stopped or starved of CPU, and that the path still carries data"};
static const struct explanation no_kernel = {
    DIAGNOSIS_NO_RESPONDER, "the host is reachable, but kernel RDS is not listening",
    "Load rds_rdma there (rds_tcp for transport tcp), or drop --peer kernel if it runs rdsd"};
static const struct explanation silent_kernel = {
    DIAGNOSIS_SILENT, "connected, but the kernel sends no pong",
    "Check net.rds.ping_enable there, and that the path still carries data"};
static const struct explanation unanswered_kernel = {
    DIAGNOSIS_NO_ANSWER, "no answer to the connection request",
    "Check the address, that the host and its port are up, and over tcp that port 16385 is open "
    "in both directions"};
static const struct explanation kernel_unconnected = {
    DIAGNOSIS_NO_ANSWER, "this host's kernel RDS cannot connect to it",
    "Check the address, dmesg, and that it has the same RDS module loaded or runs rdsd --gateway. "
    "For a plain rdsd, use --transport verbs or tcp"};
static const struct explanation too_large = {
    DIAGNOSIS_MTU, "the path drops large packets",
    "Check that the MTU is the same on both hosts and on every switch between them"};
static const struct explanation too_slow = {
    DIAGNOSIS_SLOW, "the path or the responder is too slow",
    "Raise -W, and check the rate of both ports and the load on both hosts"};
static const struct explanation out_of_resources = {
    DIAGNOSIS_LOCAL_LIMIT, "this host ran out of resources",
    "Raise the limit here, or ping fewer hosts at a time"};

static const struct explanation no_datagram_responder = {
    DIAGNOSIS_NO_RESPONDER, "the host is reachable, but nothing there answers datagram probes",
    "Start rdsd there, version 0.2 or later, serving this address and transport"};
static const struct explanation no_datagram_answer = {
    DIAGNOSIS_NO_ANSWER, "no such host, or it or its rdsd is stopped, or the path drops datagrams",
    "Check the address, that the host and its port are up, that rdsd is running there, and any "
    "firewall"};
static const struct explanation all_datagrams_lost = {
    DIAGNOSIS_SILENT, "the responder answered a later question, but no probe's reply came",
    "Send more probes with -c, to measure the loss"};

static struct explanation diagnosis_from_datagrams(const struct ping_target *target,
                                                   const struct ping_options *options)
{
    const struct probe_target *probe = &target->probe;
    if (probe->is_counted)
        return options->size > DATAGRAM_MIN_BYTES &&
                       probe->tracker.counts.sent >= LONG_SILENCE_PINGS
                   ? too_large
                   : all_datagrams_lost;
    if (probe->link.failure.kind != PROBE_SEND_FAILED)
        return probe->link.failure.reason == URDS_REASON_NO_LISTENER ? no_datagram_responder
                                                                     : no_datagram_answer;
    if (probe->link.failure.reason == URDS_REASON_NONE)
        return (struct explanation){DIAGNOSIS_SEND_FAILED, "probes cannot be sent",
                                    "Check -s, -I and the local port"};
    return probe->link.failure.reason == URDS_REASON_RESOURCES ? out_of_resources : port_down;
}

static struct explanation diagnosis_from_link(const struct ping_target *target)
{
    const struct probe_link *link = &target->probe.link;
    enum urds_reason reason = link->failure.reason;
    bool is_kernel = target->peer_is_kernel;
    if (link->is_up || reason == URDS_REASON_SILENT)
        return is_kernel ? silent_kernel : silent;
    if (target->transport == URDS_TRANSPORT_KERNEL && link->failure.kind != PROBE_SEND_FAILED)
        return kernel_unconnected;
    if (link->failure.kind == PROBE_NO_FAILURE || reason == URDS_REASON_NO_ANSWER)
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
    case URDS_REASON_RESOURCES:
        return out_of_resources;
    case URDS_REASON_NONE:
        return (struct explanation){DIAGNOSIS_SEND_FAILED, "pings cannot be sent", ""};
    default:
        return (struct explanation){DIAGNOSIS_LINK_FAILED, urds_reason_name(reason),
                                    urds_reason_remedy(reason)};
    }
}

static void conclude(struct ping_target *target, const struct ping_options *options,
                     const struct explanation *diagnosis, const char *observed)
{
    char host[URDS_ADDR_TEXT], path[SUMMARY_TEXT], which[80] = "", other[128] = "";
    const char *transport = target->has_path ? summary_path_text(&target->probe.link.path, path)
                                             : urds_transport_name(options->attr.transport);
    if (target->probe.tracker.counts.received)
        snprintf(which, sizeof(which), " to the last %" PRIu64 " of %" PRIu64 " pings",
                 target_unanswered(target), target->probe.tracker.counts.sent);
    else if (!IN6_IS_ADDR_UNSPECIFIED(&target->other_address.ip))
        snprintf(other, sizeof(other), ". The name also has the address %s, which was not tried",
                 urds_addr_host(&target->other_address, host));
    target->diagnosis = diagnosis->code;
    target->cause = diagnosis->cause;
    target_fail(target, "no reply from %s%s (transport %s): %s%s%s%s. %s%s",
                urds_addr_host(&target->probe.address, host), which, transport, diagnosis->cause,
                *observed ? " (" : "", observed, *observed ? ")" : "", diagnosis->remedy, other);
}

/* A port that goes down loses its routes, so it would look like a missing route or host. */
bool diagnose_port_down(struct ping_target *target, const struct ping_options *options)
{
    struct local_addresses addresses;
    char observed[2 * IF_NAMESIZE + 1];
    if (target->is_local && target->has_path)
        return false;
    addresses_read(&addresses, NULL);
    const struct local_address *dead =
        addresses_dead_exit(&addresses, &target->source, &target->probe.address);
    bool is_down = dead != NULL;
    if (is_down) {
        snprintf(observed, sizeof(observed), "%s %s", dead->interface,
                 address_interface_fault(dead));
        conclude(target, options, &port_down, observed);
    }
    addresses_free(&addresses);
    return is_down;
}

static void conclude_from_library(struct ping_target *target, const struct ping_options *options,
                                  enum diagnosis_code code, const char *advice)
{
    char cause[VERDICT_REASON_TEXT];
    snprintf(cause, sizeof(cause), "%s", urds_last_error());
    if (diagnose_port_down(target, options))
        return;
    target_fail_as(target, code, "%s%s", cause, advice);
}

void diagnose_setup(struct ping_target *target, const struct ping_options *options, int error)
{
    bool lacks_rds = error == -EAFNOSUPPORT && options->attr.transport == URDS_TRANSPORT_KERNEL;
    if (error != -ENETUNREACH && error != -EHOSTUNREACH)
        conclude_from_library(target, options, DIAGNOSIS_SETUP_FAILED,
                              lacks_rds ? ", or use --peer kernel" : "");
    else if (!diagnose_port_down(target, options))
        conclude(target, options, &no_route, strerror(-error));
}

void diagnose_no_transport(struct ping_target *target, const struct ping_options *options,
                           int error)
{
    conclude_from_library(target, options, DIAGNOSIS_NO_TRANSPORT,
                          error == -ENETUNREACH ? " or --transport tcp" : "");
}

#define SIZES_TEXT 128

static const char *sizes_text(const struct follow_up_result *follow_up, char text[SIZES_TEXT])
{
    snprintf(text, SIZES_TEXT, "pings of %u bytes are answered, and pings of %u bytes are not",
             follow_up->answered_bytes, follow_up->unanswered_bytes);
    return text;
}

void diagnosis_warn_of_mtu(const struct ping_target *target,
                           const struct follow_up_result *follow_up)
{
    char host[URDS_ADDR_TEXT], sizes[SIZES_TEXT];
    warnx("no reply from %s so far: %s (%s). %s", urds_addr_host(&target->probe.address, host),
          too_large.cause, sizes_text(follow_up, sizes), too_large.remedy);
}

static bool conclude_from_follow_up(struct ping_target *target, const struct ping_options *options)
{
    const struct follow_up_result *follow_up = &target->follow_up;
    char observed[SIZES_TEXT], timeout[NUMBER_TEXT];
    if (follow_up->outcome == FOLLOW_UP_DROPS_LARGE) {
        conclude(target, options, &too_large, sizes_text(follow_up, observed));
        return true;
    }
    if (follow_up->outcome != FOLLOW_UP_ANSWERED || !options->size)
        return false;
    snprintf(observed, sizeof(observed),
             "%u bytes got no reply in %s, but a later ping of %u bytes was answered",
             options->size, number_duration_text(options->timeout_ns, timeout),
             follow_up->answered_bytes);
    conclude(target, options, &too_slow, observed);
    return true;
}

void diagnose_never_pinged(struct ping_target *target)
{
    target_fail(target, "the run was stopped before its first ping");
}

void diagnose_silence(struct ping_target *target, const struct ping_options *options)
{
    if (!target->probe.tracker.counts.sent && !options->multicast) {
        diagnose_never_pinged(target);
    } else if (!diagnose_port_down(target, options) && !conclude_from_follow_up(target, options)) {
        struct explanation diagnosis = options->datagram ? diagnosis_from_datagrams(target, options)
                                                         : diagnosis_from_link(target);
        conclude(target, options, &diagnosis, target->probe.link.failure.detail);
    }
}

/* Returns whether the loss is above the limit. */
static bool check_loss(struct ping_target *target, const struct ping_options *options)
{
    const struct tracker *tracker = &target->probe.tracker;
    uint64_t sent = tracker->counts.sent;
    struct datagram_loss loss = datagram_loss_of(target);
    uint64_t missed = probes_lost(&tracker->counts) + tracker->counts.late - loss.declined;
    double percent = 100.0 * (double)missed / (double)sent;
    if (percent <= options->max_loss_percent)
        return false;

    char path[SUMMARY_TEXT], advice[SUMMARY_TEXT] = "rds-info --history shows the link's failures";
    if (options->datagram)
        snprintf(advice, sizeof(advice),
                 "%" PRIu64 " were lost on the way there, and %" PRIu64 " on the way back",
                 loss.outbound, loss.inbound);
    target->excess_loss_percent = percent;
    target_fail(target,
                "%" PRIu64 " of %" PRIu64 " pings (%.3g%%) were lost or late, above --max-loss "
                "%g%% (transport %s). %s",
                missed, sent, percent, options->max_loss_percent,
                summary_path_text(&target->probe.link.path, path), advice);
    return true;
}

static bool has_outlasted_timeout(const struct ping_target *target,
                                  const struct ping_options *options)
{
    return target->probe.end_ns - target->probe.unanswered_since_ns >=
           MAX(options->timeout_ns, LONG_SILENCE_NS);
}

bool diagnosis_is_long_silent(const struct ping_target *target, const struct ping_options *options)
{
    return target_unanswered(target) >= LONG_SILENCE_PINGS &&
           has_outlasted_timeout(target, options);
}

/* The stock tool passes once any reply has come, so a run with one destination does too. */
static bool has_gone_silent(const struct ping_target *target, const struct ping_options *options)
{
    if (!options->has_table || !target_unanswered(target))
        return false;
    if (target->follow_up.outcome == FOLLOW_UP_NONE)
        return has_outlasted_timeout(target, options);
    return target->follow_up.outcome != FOLLOW_UP_ANSWERED ||
           diagnosis_is_long_silent(target, options);
}

static void check_p99(struct ping_target *target, const struct ping_options *options)
{
    if (!options->max_p99_ns)
        return;
    struct histogram rtt = {0};
    char measured[NUMBER_TEXT], limit[NUMBER_TEXT];
    sparse_histogram_merge(&rtt, &target->rtt);
    uint64_t p99_ns = histogram_percentile(&rtt, 99);
    if (!p99_exceeds_limit((double)p99_ns, options->max_p99_ns))
        return;
    target->excess_p99_ns = p99_ns;
    target_fail(target, "the 99th percentile of the round trip is %s, above --max-p99 %s",
                number_duration_text((int64_t)p99_ns, measured),
                number_duration_text(options->max_p99_ns, limit));
}

/* The one address answered, but that is not what the user asked to have tested. */
static void check_ports_are_known(struct ping_target *target, const struct ping_options *options)
{
    if (!options->all_ports || target->listing == LISTING_RECEIVED || !target_passed(target))
        return;
    target_fail_as(target, DIAGNOSIS_PORTS_UNKNOWN,
                   "it answers, but its other ports were not tested, because %s. %s, or list each "
                   "of its addresses and leave out --all-ports",
                   target->listing == LISTING_UNSUPPORTED ? "its rdsd is too old to list them"
                                                          : "no rdsd there listed them",
                   target->listing == LISTING_UNSUPPORTED ? "Upgrade rdsd there"
                                                          : "Start rdsd there");
}

void diagnose_pings(struct ping_target *target, const struct ping_options *options)
{
    const struct probe_counts *counts = &target->probe.tracker.counts;
    char path[SUMMARY_TEXT];
    if (counts->corrupt) {
        target_fail_as(target, DIAGNOSIS_CORRUPT,
                       "%" PRIu64 " replies differed from their pings (transport %s). Check the "
                       "memory and adapters of both hosts, and the counters in rds-info --devices",
                       counts->corrupt, summary_path_text(&target->probe.link.path, path));
    }
    if (counts->received) {
        bool is_lossy = check_loss(target, options);
        check_p99(target, options);
        if (!target->probe.is_counted &&
            ((is_lossy && target_unanswered(target)) || has_gone_silent(target, options)))
            diagnose_silence(target, options);
        check_ports_are_known(target, options);
    } else if (!counts->corrupt) {
        diagnose_silence(target, options);
    }
}
