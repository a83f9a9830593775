#include "stress/plan/min_bandwidth.h"

#include <math.h>
#include <stdlib.h>

#include "common/measure/blame.h"

/* The judging of one subnet. */
struct judging {
    const struct bandwidth_limit *limit;
    const struct loads *loads;
    const struct subnet_load *load;
    const char **hosts; /* by node */
    char option[BANDWIDTH_TEXT];
    struct findings *findings;
    bool has_bad_link; /* its pairs are outliers, and their hosts must not be blamed for it */
};

bool min_bandwidth_applies(const struct bandwidth_limit *limit, const struct loads *loads,
                           struct verdict *verdict)
{
    char option[BANDWIDTH_TEXT];
    for (size_t subnet = 0; subnet < loads->subnet_count; subnet++) {
        for (size_t node = 0; node < loads->node_count; node++) {
            const struct port_total *port = &loads->subnets[subnet].ports[node];
            if (!port->host || !isnan(bandwidth_limit_for(limit, port->rate)))
                continue;
            verdict_fail(verdict,
                         "%s is a share of the port's rate, which is unknown for %s, as %s: give "
                         "a rate such as 180Gb/s",
                         bandwidth_limit_text(limit, option), port->host,
                         port->port ? "its port is down or tells none"
                                    : "no RDMA port is known to carry its traffic");
            return false;
        }
    }
    return true;
}

static bool has_bad_link(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        if (findings->of[i].fails && findings->of[i].fault != FAULT_ERRORS &&
            (findings->of[i].kind == FINDING_LINK || findings->of[i].kind == FINDING_SWITCH))
            return true;
    return false;
}

static bool observe_pair(const void *context, size_t index, struct observation *seen)
{
    const struct judging *judging = context;
    const struct matrix_pair *pair = &judging->loads->matrix->pairs[index];
    if (pair->subnet != judging->load->subnet || isnan(pair->of[METRIC_BANDWIDTH]) ||
        (pair->outliers && judging->has_bad_link))
        return false;
    double rate = fmin(judging->load->ports[pair->from].rate, judging->load->ports[pair->to].rate);
    float limit = (float)bandwidth_limit_for(judging->limit, rate);
    const struct matrix_pair *back =
        matrix_find(judging->loads->matrix, pair->subnet, pair->to, pair->from);
    *seen = (struct observation){.episode = 1,
                                 .from = pair->from,
                                 .to = pair->to,
                                 .measure = MEASURE_BANDWIDTH,
                                 .outcome = pair->of[METRIC_BANDWIDTH] >= limit ? OBSERVED_GOOD
                                                                                : OBSERVED_BAD,
                                 .directed = back && back->of[METRIC_BANDWIDTH] >= limit,
                                 .value = pair->of[METRIC_BANDWIDTH],
                                 .limit = limit};
    return true;
}

static const char *subnet_name(const void *context, size_t subnet)
{
    (void)subnet;
    return ((const struct judging *)context)->load->name;
}

static const char *port_name(const void *context, size_t subnet, size_t host)
{
    (void)subnet;
    return ((const struct judging *)context)->load->ports[host].port;
}

/* Each pair has whole ports to itself, so each must reach the limit, and blame names the part. */
static void judge_pairs(const struct judging *judging)
{
    const struct loads *loads = judging->loads;
    struct observations seen = {0};
    struct findings blamed = {0};
    observations_add_sample(&seen,
                            &(struct observation_source){observe_pair, judging,
                                                         loads->matrix->count, loads->node_count});
    blame(&(struct blame_input){seen.of, seen.count, judging->hosts, loads->node_count, subnet_name,
                                port_name, judging, .several_ports = loads->subnet_count > 1},
          &blamed);
    for (size_t i = 0; i < blamed.count; i++) {
        blamed.of[i].fails = true;
        findings_add(judging->findings, &blamed.of[i], "%s is missed: %s", judging->option,
                     blamed.of[i].detail);
    }
    if (!blamed.count && (seen.count || seen.overflowed))
        findings_add(
            judging->findings,
            &(struct finding){.kind = FINDING_FABRIC, .fault = FAULT_BANDWIDTH, .fails = true},
            "%s is missed by some pairs, and no part stands out", judging->option);
    findings_free(&blamed);
    observations_free(&seen);
}

static bool misses(const struct judging *judging, const struct port_total *port)
{
    return port->host && loads_judged_figure(judging->loads, port) <
                             bandwidth_limit_for(judging->limit, port->rate);
}

/* To the four digits that are printed, so that a figure below the limit never reads as equal. */
static double rounded_down(double bytes_per_s)
{
    double step = pow(10, floor(log10(8 * bytes_per_s)) - 3) / 8;
    return bytes_per_s > 0 ? floor(bytes_per_s / step + 1e-9) * step : 0;
}

static void report_port(const struct judging *judging, struct finding finding,
                        const struct port_total *port, const char *remark)
{
    char amount[BANDWIDTH_TEXT];
    double figure = loads_judged_figure(judging->loads, port);
    double limit = bandwidth_limit_for(judging->limit, port->rate);
    bool sending = figure == port->sent;
    if (finding.kind == FINDING_PORT) {
        finding.port = port->port;
        if (judging->loads->use == PORTS_HUB || fmax(port->sent, port->received) >= limit)
            finding.direction = sending ? DIRECTION_SEND : DIRECTION_RECEIVE;
    }
    finding.fault = FAULT_BANDWIDTH;
    finding.fails = true;
    finding.subnet = judging->load->name;
    findings_add(judging->findings, &finding, "%s is missed: %s%s%s %s %s%s", judging->option,
                 port->host, port->port ? " port " : "", port->port ?: "",
                 sending ? "sent" : "received",
                 bandwidth_text(rounded_down(figure), port->rate, amount), remark);
}

static const struct port_total *find_hub(const struct judging *judging)
{
    const struct port_total *ports = judging->load->ports, *hub = NULL;
    for (const struct port_total *port = ports; port < ports + judging->loads->node_count; port++)
        if (port->host && loads_judged_figure(judging->loads, port) >
                              (hub ? loads_judged_figure(judging->loads, hub) : -1))
            hub = port;
    return hub;
}

/* Where ports are shared, their totals are judged. If most fall short, no node is to blame. */
static void judge_ports(const struct judging *judging)
{
    char remark[128];
    const struct port_total *ports = judging->load->ports, *slowest = NULL;
    const struct port_total *hub = judging->loads->use == PORTS_HUB ? find_hub(judging) : NULL;
    const char *members[2];
    size_t count = 0, missed = 0;
    for (const struct port_total *port = ports; port < ports + judging->loads->node_count; port++) {
        if (port->host && count++ < 2)
            members[count - 1] = port->host;
        if ((hub && port != hub) || !misses(judging, port))
            continue;
        if (!missed++ || loads_judged_figure(judging->loads, port) <
                             loads_judged_figure(judging->loads, slowest))
            slowest = port;
    }
    if (!missed)
        return;
    snprintf(remark, sizeof(remark), "; %zu of the %zu ports fall short, so no node stands out",
             missed, count);
    if (judging->loads->sides[0])
        report_port(
            judging,
            (struct finding){.kind = FINDING_PAIR, .hosts = judging->loads->sides, .host_count = 2},
            slowest, "");
    else if (count <= 2)
        report_port(judging,
                    (struct finding){.kind = FINDING_PAIR, .hosts = members, .host_count = count},
                    slowest, "");
    else if (2 * missed >= count)
        report_port(judging, (struct finding){.kind = FINDING_FABRIC}, slowest, remark);
    for (size_t node = 0; count > 2 && 2 * missed < count && node < judging->loads->node_count;
         node++)
        if ((!hub || &ports[node] == hub) && misses(judging, &ports[node]))
            report_port(judging,
                        (struct finding){
                            .kind = FINDING_PORT, .hosts = &judging->hosts[node], .host_count = 1},
                        &ports[node], " in all");
}

static void judge_coverage(const struct loads *loads, const char *option, struct verdict *verdict)
{
    const char *first = NULL;
    size_t count = 0, unmeasured = 0;
    for (size_t subnet = 0; subnet < loads->subnet_count; subnet++) {
        for (size_t node = 0; node < loads->node_count; node++) {
            const struct port_total *port = &loads->subnets[subnet].ports[node];
            count += port->host != NULL;
            if (port->host && isnan(loads_judged_figure(loads, port)) && !unmeasured++)
                first = port->host;
        }
    }
    if (unmeasured == count)
        verdict_fail(verdict, "%s cannot be met: no port's bandwidth was measured", option);
    else if (unmeasured)
        verdict_fail(verdict,
                     "%s cannot be met: %zu of the %zu ports went unmeasured, first that of %s",
                     option, unmeasured, count, first);
}

void min_bandwidth_judge(const struct bandwidth_limit *limit, const struct loads *loads,
                         struct findings *findings, struct verdict *verdict)
{
    if (!bandwidth_limit_is_given(limit) || !min_bandwidth_applies(limit, loads, verdict))
        return;
    struct findings found = {0};
    struct judging judging = {limit, loads,
                              .hosts = calloc(loads->node_count + 1, sizeof(*judging.hosts)),
                              .findings = &found, .has_bad_link = has_bad_link(findings)};
    bandwidth_limit_text(limit, judging.option);
    for (size_t subnet = 0; judging.hosts && subnet < loads->subnet_count; subnet++) {
        judging.load = &loads->subnets[subnet];
        for (size_t node = 0; node < loads->node_count; node++)
            judging.hosts[node] = judging.load->ports[node].host ?: "";
        if (loads->use == PORTS_ONE_PEER && loads->matrix)
            judge_pairs(&judging);
        else
            judge_ports(&judging);
    }
    for (size_t i = 0; i < found.count; i++)
        verdict_fail_as(verdict, REASON_BANDWIDTH, "%s", found.of[i].detail);
    if (!judging.hosts || found.omitted)
        verdict_fail(verdict, "there was no room to judge all of %s", judging.option);
    judge_coverage(loads, judging.option, verdict);
    findings_merge(findings, &found);
    findings_free(&found);
    free((void *)judging.hosts);
}
