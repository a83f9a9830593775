#include "common/paths/hop_check.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/cli/signals.h"

/* Switches police what reaches their processor, so a router gets at most 100 probes a second. */
#define PROBE_GAP_MS 10
#define EXPECTED_LOSSES 20
#define LEAST_PROBES 100
#define MOST_PROBES 1000
#define PROBES_TO_GIVE_UP 50U
#define LEAST_LOSSES 3U
#define MOST_SHARE 0.4 /* a greater loss looks like a limit on the answers */
#define LAST_ANSWER_MS 500

struct checked_path {
    struct trace trace;
    double share;
    unsigned probes; /* for each hop */
    int fd, echo_fds[FLOW_MAX_HOPS];
    struct hop_counts counts[FLOW_MAX_HOPS];
};

/* An answer may come back over the same bad link, and so meet the fault twice. */
static bool is_limited(struct hop_count count, double share)
{
    double loss = loss_share(count.sent - MIN(count.answered, count.sent), count.sent);
    return loss > 4 * share || 1 - loss < (1 - share) * (1 - share) / 2;
}

static enum hop_check check_of(struct hop_count count, double share)
{
    unsigned lost = count.sent - MIN(count.answered, count.sent);
    if (loss_rules_out(lost, count.sent, share))
        return HOP_CLEAN;
    return share <= MOST_SHARE && lost >= LEAST_LOSSES &&
                   4 * loss_share(lost, count.sent) >= share && !is_limited(count, share)
               ? HOP_LOSSY
               : HOP_UNCHECKED;
}

/* Echoes are not the flow's packets, and a fault may spare them. So clean echoes count only if
 * those of a later hop are lossy. Lossy echoes of the last hop say no more than that, since several
 * paths lead there. A loss that is gone again at a later hop was that router's own. */
void hop_checks_from(struct flow *flow, const struct hop_counts counts[FLOW_MAX_HOPS], double share)
{
    bool echoes_meet_fault = false, is_clean_later = false;
    for (unsigned i = flow->hop_count; i-- > 0;) {
        enum hop_check check = check_of(counts[i].expired, share);
        enum hop_check echoes = check_of(counts[i].echoes, share);
        if (!check && i + 1 < flow->hop_count && (echoes == HOP_LOSSY || echoes_meet_fault))
            check = echoes;
        flow->hops[i].check = check == HOP_LOSSY && is_clean_later ? HOP_UNCHECKED : check;
        echoes_meet_fault |= echoes == HOP_LOSSY;
        is_clean_later |= check == HOP_CLEAN || (echoes == HOP_CLEAN && i + 1 < flow->hop_count);
    }
}

static struct hop_count *count_of(struct checked_path *path, unsigned hop, bool echoing)
{
    return echoing ? &path->counts[hop].echoes : &path->counts[hop].expired;
}

/* A router that has answered almost nothing so far is left alone. */
static bool needs_probe(struct checked_path *path, unsigned hop, bool echoing)
{
    const struct hop_count *count = count_of(path, hop, echoing);
    return hop_is_known(&path->trace.flow->hops[hop]) &&
           (echoing ? path->echo_fds[hop] : path->fd) >= 0 && count->sent < path->probes &&
           (count->sent < PROBES_TO_GIVE_UP || !is_limited(*count, MAX(path->share, 0.25)));
}

/* Returns whether any probe was due. One that cannot leave counts as unanswered. */
static bool send_probes(struct checked_path *path, bool echoing)
{
    bool was_due = false;
    for (unsigned hop = 0; hop < path->trace.flow->hop_count; hop++) {
        if (!needs_probe(path, hop, echoing))
            continue;
        unsigned sequence = ++count_of(path, hop, echoing)->sent;
        if (echoing)
            echo_socket_send(path->echo_fds[hop], &path->trace.header, (uint16_t)sequence);
        else
            hop_socket_send(path->fd, &path->trace.header, hop + 1);
        was_due = true;
    }
    return was_due;
}

static void take_answers(struct checked_path *path, bool echoing)
{
    const struct flow *flow = path->trace.flow;
    struct hop_answer answer;
    for (unsigned hop = 0; echoing && hop < flow->hop_count; hop++)
        if (path->echo_fds[hop] >= 0)
            path->counts[hop].echoes.answered +=
                echo_socket_receive(path->echo_fds[hop], &path->trace.header);
    for (unsigned i = 0; !echoing && i < MOST_PROBES && hop_socket_receive(path->fd, &answer); i++)
        for (unsigned hop = 0; hop < flow->hop_count; hop++)
            path->counts[hop].expired.answered += hop_is(&flow->hops[hop], &answer.router);
}

static void probe_hops(struct checked_path *path, bool echoing, int64_t deadline_ns)
{
    for (int quiet_ms = 0; quiet_ms < LAST_ANSWER_MS && !signals_stop_requested();) {
        if (clock_now_ns() > deadline_ns || !send_probes(path, echoing))
            quiet_ms += PROBE_GAP_MS;
        poll(NULL, 0, PROBE_GAP_MS);
        take_answers(path, echoing);
    }
}

static bool is_any_hop_unchecked(const struct flow *flow)
{
    for (unsigned hop = 0; hop < flow->hop_count; hop++)
        if (hop_is_known(&flow->hops[hop]) && flow->hops[hop].check == HOP_UNCHECKED)
            return true;
    return false;
}

static void echo_hops(struct checked_path *path, int64_t deadline_ns)
{
    const struct flow *flow = path->trace.flow;
    for (unsigned hop = 0; hop < flow->hop_count; hop++)
        path->echo_fds[hop] = hop_is_known(&flow->hops[hop])
                                  ? echo_socket_open(&path->trace.header, &flow->hops[hop].address)
                                  : -ENOENT;
    probe_hops(path, true, deadline_ns);
    for (unsigned hop = 0; hop < flow->hop_count; hop++)
        if (path->echo_fds[hop] >= 0)
            close(path->echo_fds[hop]);
}

void hop_check(const struct trace *trace, double share, int64_t deadline_ns)
{
    struct checked_path path = {
        .trace = *trace,
        .share = share,
        .probes = (unsigned)fmin(fmax(EXPECTED_LOSSES / share, LEAST_PROBES), MOST_PROBES),
        .fd = hop_socket_open(&trace->header)};
    if (path.fd < 0)
        return;
    probe_hops(&path, false, deadline_ns);
    close(path.fd);
    hop_checks_from(trace->flow, path.counts, share);
    if (!is_any_hop_unchecked(trace->flow))
        return;
    echo_hops(&path, deadline_ns);
    hop_checks_from(trace->flow, path.counts, share);
}
