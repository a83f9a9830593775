/* What this side's port moved, and --min-bandwidth on it. Each side judges its own port by its own
 * limit and sends any failure as a reason, so the peer may be of any version, or the stock tool. */
#include <math.h>

#include "common/fabric/ports.h"
#include "stress/pair/state.h"
#include "stress/plan/min_bandwidth.h"

void session_read_port(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    const struct urds_path *path = pool_path(&session->pool);
    struct port port;
    if (path && path->device[0] && port_read(&port, path->device, path->port, PORT_LINK) == 0) {
        snprintf(outcome->port_name, sizeof(outcome->port_name), "%s:%u", port.device, port.number);
        outcome->port_rate = port_live_gbps(&port) * BYTES_PER_GBIT;
        port_free(&port);
    }
    struct port_total total = outcome_port_total(outcome);
    struct loads loads = {
        .subnets = &(struct subnet_load){"", 0, &total}, .subnet_count = 1, .node_count = 1};
    min_bandwidth_applies(&session->plan->limits.min_bandwidth, &loads, &session->own.failures);
}

static double rise(const struct outcome *outcome, enum count count, uint64_t bytes_each)
{
    return (double)(outcome->last.counts.of[count] - outcome->first.counts.of[count]) *
           (double)bytes_each;
}

/* A request counts as sent once it is answered, since until then it may sit in a queue here. */
void session_measure_port(struct pair_session *session)
{
    struct outcome *outcome = &session->outcome;
    const struct plan *plan = session->plan;
    double seconds = (double)(outcome->last.time_ns - outcome->first.time_ns) / NS_PER_S;
    if (!(seconds > 0))
        return;
    outcome->port_measured = true;
    outcome->port_sent = (rise(outcome, COUNT_ACKS_RECEIVED, plan->request_size) +
                          rise(outcome, COUNT_ACKS_SENT, plan->ack_size) +
                          rise(outcome, COUNT_TRANSFERS_OUT, plan_transfer_bytes(plan))) /
                         seconds;
    outcome->port_received = (rise(outcome, COUNT_REQUESTS_RECEIVED, plan->request_size) +
                              rise(outcome, COUNT_ACKS_RECEIVED, plan->ack_size) +
                              rise(outcome, COUNT_TRANSFERS_IN, plan_transfer_bytes(plan))) /
                             seconds;
    struct port_total total = outcome_port_total(outcome);
    struct loads loads = {.use = plan->one_way ? PORTS_ONE_WAY : PORTS_TWO_WAY,
                          .subnets = &(struct subnet_load){"", 0, &total},
                          .subnet_count = 1,
                          .node_count = 1};
    struct findings findings = {0};
    if (!session->failed_ns)
        min_bandwidth_judge(&plan->limits.min_bandwidth, &loads, &findings, &session->own.failures);
    findings_free(&findings);
}
