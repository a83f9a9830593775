#include "ping/findings.h"

#include <string.h>
#include <sys/utsname.h>

#include "common/measure/blame.h"
#include "ping/datagram.h"

/* For blame, each target is a host, and this host comes after the last. Each source address is a
 * subnet, so that no host is blamed for a local port that reaches nobody. */
struct evidence {
    const struct ping_run *run;
    const char *own_name;
    bool has_remote;    /* some target that was pinged is on another host */
    bool has_good_peer; /* some target that counts as a peer passed */
    int64_t wall_less_monotonic_ns;
    const char **names;
    const struct ping_target **subnets; /* the first target with each source */
    size_t subnet_count;
    struct observation *observations;
    size_t count;
};

static bool has_remote_target(const struct ping_run *run)
{
    for (size_t i = 0; i < run->count; i++)
        if (run->targets[i].has_path && !run->targets[i].is_local)
            return true;
    return false;
}

const char *ping_own_name(const struct ping_run *run)
{
    static struct utsname system;
    bool has_remote = has_remote_target(run);
    for (size_t i = 0; has_remote && i < run->count; i++)
        if (run->targets[i].is_local)
            return run->targets[i].host;
    uname(&system);
    return system.nodename;
}

/* A ping to this host never leaves it, so its reply is no evidence that this host's port works. */
static bool is_peer(const struct evidence *evidence, const struct ping_target *target)
{
    return !target->same_as && !(target->is_local && evidence->has_remote);
}

static bool had_no_contact(const struct ping_target *target)
{
    return target->diagnosis == DIAGNOSIS_NO_ROUTE || target->diagnosis == DIAGNOSIS_NO_ANSWER ||
           target->diagnosis == DIAGNOSIS_SILENT || target->diagnosis == DIAGNOSIS_LINK_FAILED ||
           target->diagnosis == DIAGNOSIS_NO_MULTICAST;
}

static double wall_s(const struct evidence *evidence, int64_t monotonic_ns)
{
    return monotonic_ns ? (double)(monotonic_ns + evidence->wall_less_monotonic_ns) / NS_PER_S : 0;
}

/* Loss on the way back is an observation from the target to this host. */
static void set_direction(struct observation *seen, enum direction direction)
{
    uint32_t own = seen->from;
    seen->directed = direction != DIRECTION_NONE;
    if (direction == DIRECTION_RECEIVE) {
        seen->from = seen->to;
        seen->to = own;
    }
}

/* Sets the outcome and the figures. Returns false if the target says nothing of this measure. */
static bool judge(const struct evidence *evidence, const struct ping_target *target,
                  struct observation *seen)
{
    const struct ping_options *options = &evidence->run->options;
    const struct probe_target *probe = &target->probe;
    bool has_replied = probe->tracker.counts.received && !target->diagnosis, is_bad;
    if (seen->measure == MEASURE_CONTACT) {
        is_bad = had_no_contact(target);
        has_replied = probe->link.was_ever_up || target->diagnosis == DIAGNOSIS_NO_RESPONDER;
        seen->cause = target->cause;
        seen->first_s = wall_s(evidence, probe->unanswered_since_ns);
        seen->value = seen->first_s > 0 ? (float)(seen->last_s - seen->first_s) : 0;
    } else if (seen->measure == MEASURE_LARGE_MESSAGES) {
        is_bad = target->diagnosis == DIAGNOSIS_MTU;
        /* Datagram probes have no follow-up, so the size that failed is the run's own. */
        seen->value = (float)(target->follow_up.unanswered_bytes ?: options->size);
    } else if (seen->measure == MEASURE_LOSS) {
        is_bad = has_replied && target->excess_loss_percent > 0;
        seen->value = (float)target->excess_loss_percent;
        seen->limit = (float)options->max_loss_percent;
        if (is_bad)
            set_direction(seen, datagram_lossy_direction(target));
    } else {
        is_bad = has_replied && target->excess_p99_ns;
        seen->value = (float)target->excess_p99_ns / NS_PER_US;
        seen->limit = (float)options->max_p99_ns / NS_PER_US;
    }
    seen->outcome = is_bad ? OBSERVED_BAD : OBSERVED_GOOD;
    return is_bad || has_replied;
}

/* A target with no route has no source, and is compared with the targets of the first. */
static uint32_t subnet_of(struct evidence *evidence, const struct ping_target *target)
{
    if (!evidence->has_remote || IN6_IS_ADDR_UNSPECIFIED(&target->source.ip))
        return 0;
    uint32_t subnet = 0;
    while (subnet < evidence->subnet_count &&
           probe_address_order(&evidence->subnets[subnet]->source, &target->source) != 0)
        subnet++;
    if (subnet == evidence->subnet_count)
        evidence->subnets[evidence->subnet_count++] = target;
    return subnet;
}

static void observe(struct evidence *evidence, enum measure measure)
{
    const struct ping_run *run = evidence->run;
    size_t before = evidence->count;
    bool is_any_bad = false;
    for (size_t i = 0; i < run->count; i++) {
        const struct ping_target *target = &run->targets[i];
        struct observation seen = {.episode = measure,
                                   .from = (uint32_t)run->count,
                                   .to = (uint32_t)i,
                                   .measure = measure,
                                   .first_s = wall_s(evidence, target->probe.start_ns),
                                   .last_s = wall_s(evidence, target->probe.end_ns)};
        if (!is_peer(evidence, target) || !judge(evidence, target, &seen))
            continue;
        seen.subnet = subnet_of(evidence, target);
        is_any_bad |= seen.outcome == OBSERVED_BAD;
        evidence->observations[evidence->count++] = seen;
    }
    if (!is_any_bad)
        evidence->count = before;
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    const struct evidence *evidence = context;
    if (host < evidence->run->count)
        return evidence->run->targets[host].port;
    return subnet < evidence->subnet_count ? evidence->subnets[subnet]->local_port : NULL;
}

static bool is_left_to_blame(const struct evidence *evidence, const struct ping_target *target)
{
    bool is_over_limit =
        !target->diagnosis && (target->excess_loss_percent > 0 || target->excess_p99_ns);
    return is_peer(evidence, target) &&
           (had_no_contact(target) || target->diagnosis == DIAGNOSIS_MTU || is_over_limit);
}

static enum fault fault_of(const struct ping_target *target)
{
    switch (target->diagnosis) {
    case DIAGNOSIS_UNKNOWN_HOST:
    case DIAGNOSIS_NO_RESPONDER:
        return FAULT_MISSING;
    case DIAGNOSIS_PORT_DOWN:
    case DIAGNOSIS_NO_ADDRESS:
        return FAULT_DOWN;
    case DIAGNOSIS_SLOW:
        return FAULT_BANDWIDTH;
    case DIAGNOSIS_CORRUPT:
        return FAULT_FAILED;
    case DIAGNOSIS_PORTS_UNKNOWN:
        return FAULT_UNTESTED;
    default:
        return target->is_local && target->probe.tracker.counts.sent ? FAULT_FAILED
                                                                     : FAULT_UNTESTED;
    }
}

static bool is_port_known_down(const struct findings *findings, const struct finding *finding)
{
    for (const struct finding *each = findings->of; each < findings->of + findings->count; each++)
        if (each->fault == FAULT_DOWN && strcmp(each->hosts[0], finding->hosts[0]) == 0 &&
            strcmp(each->port ?: "", finding->port ?: "") == 0)
            return true;
    return false;
}

/* For a diagnosis that says by itself where the fault is, or that nothing was tested. */
static void add_plain_finding(const struct evidence *evidence, const struct ping_target *target,
                              struct findings *findings)
{
    const char *hosts[] = {target->host, evidence->own_name};
    const char *reason = target_reason(target, target->reason_count - 1);
    struct finding finding = {.kind = target->port[0] ? FINDING_PORT : FINDING_NODE,
                              .fault = fault_of(target),
                              .fails = true,
                              .hosts = hosts,
                              .host_count = 1,
                              .port = target->port[0] ? target->port : NULL,
                              .first_s = wall_s(evidence, target->probe.start_ns),
                              .last_s = wall_s(evidence, target->probe.end_ns)};
    bool is_certain = finding.fault == FAULT_MISSING || finding.fault == FAULT_DOWN;
    if (finding.fault == FAULT_UNTESTED ||
        !(is_certain || evidence->has_good_peer || !is_peer(evidence, target))) {
        finding.kind = FINDING_PAIR;
        finding.host_count = 2;
    } else if (target->diagnosis == DIAGNOSIS_NO_ADDRESS && target->local_port[0]) {
        finding.kind = FINDING_PORT;
    } else if (target->diagnosis == DIAGNOSIS_PORT_DOWN) {
        finding.kind = FINDING_PORT;
        finding.hosts = &hosts[1];
        finding.port = target->local_port[0] ? target->local_port : NULL;
        if (is_port_known_down(findings, &finding))
            return;
    }
    findings_add(findings, &finding, "%s: %s", finding.hosts[0], reason);
}

static uint32_t find_port(const struct evidence *evidence, size_t subnet, size_t host)
{
    struct utsname system;
    struct host_port wanted = {.host = evidence->names[host],
                               .name = port_name(evidence, subnet, host)};
    uint32_t port = placement_find(evidence->run->placement, &wanted);
    if (port != TOPOLOGY_NONE || host < evidence->run->count || uname(&system) < 0)
        return port;
    wanted.host = system.nodename;
    return placement_find(evidence->run->placement, &wanted);
}

/* Returns the ports for blame, or NULL. Hosts that the topology lacks get a note. */
static uint32_t *place_hosts(const struct evidence *evidence, struct findings *findings)
{
    const struct ping_run *run = evidence->run;
    size_t hosts = run->count + 1, subnets = evidence->subnet_count ?: 1, lacking = 0;
    uint32_t *ports = run->placement ? calloc(subnets * hosts, sizeof(*ports)) : NULL;
    const char *example = NULL;
    for (size_t i = 0; ports && i < subnets * hosts; i++)
        ports[i] = find_port(evidence, i / hosts, i % hosts);
    for (size_t host = 0; ports && host < hosts; host++) {
        bool counts = host == run->count || is_peer(evidence, &run->targets[host]);
        if (counts && ports[host] == TOPOLOGY_NONE && (!lacking++ || host == run->count))
            example = evidence->names[host];
    }
    if (lacking)
        findings_add(findings, &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_UNTESTED},
                     "the topology does not say which port %zu of the hosts use, such as %s, so "
                     "their pings say nothing of its links",
                     lacking, example);
    return ports;
}

static void run_blame(struct evidence *evidence, struct findings *findings)
{
    static const enum measure measures[] = {MEASURE_CONTACT, MEASURE_LARGE_MESSAGES, MEASURE_LOSS,
                                            MEASURE_LATENCY};
    const size_t measure_count = sizeof(measures) / sizeof(measures[0]);
    const struct ping_run *run = evidence->run;
    evidence->names = calloc(run->count + 1, sizeof(const char *));
    evidence->subnets = calloc(run->count + 1, sizeof(struct ping_target *));
    evidence->observations = calloc(measure_count * (run->count + 1), sizeof(struct observation));
    if (evidence->names && evidence->subnets && evidence->observations) {
        for (size_t i = 0; i <= run->count; i++)
            evidence->names[i] = i < run->count ? run->targets[i].host : evidence->own_name;
        for (size_t i = 0; i < measure_count; i++)
            observe(evidence, measures[i]);
        uint32_t *ports = place_hosts(evidence, findings);
        blame(&(struct blame_input){.observations = evidence->observations,
                                    .count = evidence->count,
                                    .hosts = evidence->names,
                                    .host_count = run->count + 1,
                                    .port_name = port_name,
                                    .context = evidence,
                                    .topology = {ports ? &run->topology : NULL, ports,
                                                 .is_complete = true},
                                    .several_ports = run->options.all_ports},
              findings);
        free(ports);
    } else {
        findings->omitted++;
    }
    free(evidence->observations);
    free((void *)evidence->subnets);
    free((void *)evidence->names);
}

void ping_find_faults(const struct ping_run *run, struct findings *findings)
{
    struct evidence evidence = {.run = run,
                                .own_name = ping_own_name(run),
                                .has_remote = has_remote_target(run),
                                .wall_less_monotonic_ns = clock_wall_ns() - clock_now_ns()};
    const struct ping_target *end = run->targets + run->count;
    for (const struct ping_target *target = run->targets; target < end; target++)
        evidence.has_good_peer |= is_peer(&evidence, target) && target_passed(target);
    run_blame(&evidence, findings);
    findings_merge(findings, &run->paths.findings);
    for (const struct ping_target *target = run->targets; target < end; target++)
        if (!target_passed(target) && !target->has_path_finding &&
            !is_left_to_blame(&evidence, target))
            add_plain_finding(&evidence, target, findings);
}
