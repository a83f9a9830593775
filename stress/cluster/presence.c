#include "stress/cluster/presence.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/clock.h"
#include "stress/plan/stop.h"

struct attendance {
    size_t alive, died, missing;
    size_t mismatched;         /* those of the missing that differ from this rank */
    enum reason_code mismatch; /* how the first of them does */
};

static const char *mismatch_subject(enum reason_code code)
{
    if (code == REASON_OPTIONS_DIFFER)
        return "options are not those";
    return code == REASON_HOSTS_DIFFER ? "list of hosts is not that" : "version is not that";
}

static const char *mismatch_remedy(enum reason_code code)
{
    if (code == REASON_OPTIONS_DIFFER)
        return "give all nodes the same command";
    return code == REASON_HOSTS_DIFFER ? "give all nodes the same one"
                                       : "install the same version on all nodes";
}

void presence_fail_mismatch(struct verdict *why, enum reason_code code, const char *other_host)
{
    verdict_fail_as(why, code, "its %s of %s: %s", mismatch_subject(code), other_host,
                    mismatch_remedy(code));
}

void presence_note_refusal(struct cluster_state *cluster, size_t rank, enum reason_code code,
                           const char *text)
{
    cluster->nodes[rank].failure_code = code;
    snprintf(cluster->nodes[rank].failure, NODE_FAILURE_TEXT, "%.*s", NODE_FAILURE_TEXT - 1, text);
}

void presence_note_mismatch(struct cluster_state *cluster, size_t rank, enum reason_code code)
{
    struct verdict why;
    verdict_clear(&why);
    presence_fail_mismatch(&why, code, cluster->hosts.names[cluster->rank]);
    presence_note_refusal(cluster, rank, code, why.reasons[0]);
}

void presence_note_match(struct cluster_state *cluster, size_t rank)
{
    presence_note_refusal(cluster, rank, REASON_OTHER, "");
}

static struct attendance take_attendance(const struct cluster_state *cluster)
{
    struct attendance found = {0};
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        enum reason_code code = cluster->nodes[rank].failure_code;
        bool missing = cluster->command.rank_states[rank] == RANK_MISSING;
        found.alive += cluster_is_alive(cluster, rank);
        found.died += cluster->command.rank_states[rank] == RANK_DIED;
        found.missing += missing;
        if (missing && reason_is_mismatch(code) && !found.mismatched++)
            found.mismatch = code;
    }
    return found;
}

/* A time in the run, as the first leader's wall clock would give it. */
static double wall_s(const struct cluster_state *cluster, int64_t run_ns)
{
    if (!cluster->command.step)
        return (double)clock_wall_ns() / NS_PER_S;
    return ((double)cluster->command.run_id + (double)run_ns) / NS_PER_S;
}

/* A lost rank stays lost until the end of the run, which is now. */
static void suspect(struct cluster_state *cluster, size_t rank, enum fault fault,
                    const char *sentence)
{
    struct finding finding = {
        .kind = FINDING_NODE,
        .fault = fault,
        .fails = true,
        .hosts = (const char *const *)&cluster->hosts.names[rank],
        .host_count = 1,
        .first_s = wall_s(cluster, (int64_t)cluster->nodes[rank].lost_ns),
        .last_s = wall_s(cluster, cluster_run_ns(cluster, clock_now_ns())),
    };
    cluster->nodes[rank].suspect = true;
    findings_add(&cluster->findings, &finding, "%s", sentence);
}

void presence_judge_refused(struct cluster_state *cluster, enum reason_code code, const char *text)
{
    char sentence[VERDICT_REASON_TEXT];
    enum fault fault = cluster->command.step ? FAULT_CUT_OFF : FAULT_MISSING;
    snprintf(sentence, sizeof(sentence), "%s has no part in the run: %s",
             cluster->hosts.names[cluster->rank], text);
    suspect(cluster, cluster->rank, reason_is_mismatch(code) ? FAULT_DIFFERS : fault, sentence);
    verdict_fail_as(&cluster->verdict, code, "%s", sentence);
}

static void blame_lost(struct cluster_state *cluster, enum rank_state rank_state)
{
    const char *verb = rank_state == RANK_DIED ? "died" : "never appeared";
    char others[VERDICT_REASON_TEXT] = "", sentence[VERDICT_REASON_TEXT];
    size_t count = 0, length = 0;
    bool any_differs = false;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct cluster_node *node = &cluster->nodes[rank];
        const char *name = cluster->hosts.names[rank];
        if (cluster->command.rank_states[rank] != (char)rank_state)
            continue;
        bool differs = reason_is_mismatch(node->failure_code);
        any_differs |= differs;
        snprintf(sentence, sizeof(sentence), "%s %s%s%s", name, differs ? "was left out" : verb,
                 node->failure[0] ? ": " : "", node->failure);
        enum fault fault = rank_state == RANK_DIED ? FAULT_DIED : FAULT_MISSING;
        suspect(cluster, rank, differs ? FAULT_DIFFERS : fault, sentence);
        if (++count <= PRESENCE_NAMED_SINGLY)
            verdict_fail(&cluster->verdict, "%s", sentence);
        else if (length < sizeof(others))
            length += (size_t)snprintf(others + length, sizeof(others) - length, " %s", name);
    }
    if (count > PRESENCE_NAMED_SINGLY)
        verdict_fail(&cluster->verdict, "%zu more %s:%s", count - PRESENCE_NAMED_SINGLY,
                     any_differs ? "took no part" : verb, others);
}

/* Blames every rank that is still in this rank's group. The format continues after its name. */
__attribute__((format(printf, 3, 4))) static void
blame_own_group(struct cluster_state *cluster, enum fault fault, const char *format, ...)
{
    char predicate[VERDICT_REASON_TEXT / 2], sentence[VERDICT_REASON_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(predicate, sizeof(predicate), format, arguments);
    va_end(arguments);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        if (!cluster_is_alive(cluster, rank))
            continue;
        snprintf(sentence, sizeof(sentence), "%s %s", cluster->hosts.names[rank], predicate);
        suspect(cluster, rank, fault, sentence);
        verdict_fail(&cluster->verdict, "%s", sentence);
    }
}

/* One fault here explains the loss of all the others better than a fault in each of them. */
void presence_judge(struct cluster_state *cluster)
{
    struct attendance seen = take_attendance(cluster);
    const struct rank_progress *own = &cluster->nodes[cluster->rank].progress;
    bool gave_up_early = own->interrupted && !own->stopped_ns;
    if (seen.mismatched > seen.alive) {
        blame_own_group(cluster, FAULT_DIFFERS, "was left out: its %s of %zu other nodes: %s",
                        mismatch_subject(seen.mismatch), seen.mismatched,
                        mismatch_remedy(seen.mismatch));
    } else if (seen.alive == 1 && seen.died > 1) {
        blame_own_group(cluster, FAULT_CUT_OFF,
                        "lost touch with all the others: if they give a verdict of their own, it "
                        "is this node that was cut off");
    } else if (seen.alive == 1 && !seen.died && seen.missing > 1 && !gave_up_early) {
        blame_own_group(cluster, FAULT_CUT_OFF,
                        "could join none of the %zu other nodes within --join-timeout: it was cut "
                        "off from their TCP port %u, or it started too early or too late, unless "
                        "the command ran on no other node",
                        seen.missing, (unsigned)cluster->options->plan.port);
    } else {
        blame_lost(cluster, RANK_MISSING);
        blame_lost(cluster, RANK_DIED);
        if (seen.alive > 1 && seen.missing + seen.died > seen.alive && !gave_up_early)
            verdict_fail(&cluster->verdict,
                         "only %zu of the %zu nodes share this verdict: if the others give one of "
                         "their own, it is these that were cut off, and --report on all the logs "
                         "will say so",
                         seen.alive, cluster->hosts.count);
    }
}

static bool was_stopped_early(const struct cluster_state *cluster, size_t rank)
{
    const struct rank_progress *progress = &cluster->nodes[rank].progress;
    return progress->interrupted && progress->stopped_ns < cluster->options->duration_ns;
}

bool presence_is_cut_short(const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (was_stopped_early(cluster, rank))
            return true;
    return false;
}

void presence_judge_length(struct cluster_state *cluster)
{
    char who[HOSTS_MAX_NAME + 64];
    uint64_t planned_ns = cluster->options->duration_ns;
    size_t first = NO_INDEX, count = 0;
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        const struct rank_progress *progress = &cluster->nodes[rank].progress;
        if (!was_stopped_early(cluster, rank))
            continue;
        if (!count++ || progress->stopped_ns < cluster->nodes[first].progress.stopped_ns)
            first = rank;
    }
    if (!count)
        return;
    if (count == 1)
        snprintf(who, sizeof(who), "%s", cluster->hosts.names[first]);
    else
        snprintf(who, sizeof(who), "%s, the first of %zu nodes to be stopped,",
                 cluster->hosts.names[first], count);
    const struct rank_progress *progress = &cluster->nodes[first].progress;
    double stopped_s = wall_s(cluster, (int64_t)progress->stopped_ns);
    /* Nothing is wrong with the node, so this is not the kind of finding that makes it a suspect.
     */
    struct finding finding = {.kind = FINDING_FABRIC,
                              .fault = FAULT_INTERRUPTED,
                              .fails = true,
                              .hosts = (const char *const *)&cluster->hosts.names[first],
                              .host_count = 1,
                              .first_s = stopped_s,
                              .last_s = stopped_s};
    struct verdict why;
    verdict_clear(&why);
    stop_fail_early(&why, who, progress->stop_cause, progress->stopped_ns, planned_ns);
    findings_add(&cluster->findings, &finding, "%s", why.reasons[0]);
    verdict_merge(&cluster->verdict, &why);
}
