#include "stress/cluster/cluster.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/cli/signals.h"
#include "stress/cluster/group.h"
#include "stress/cluster/identity.h"
#include "stress/cluster/result.h"
#include "stress/cluster/scheduler.h"
#include "stress/cluster/subnets.h"

/* A rank may notice the loss of the leader a whole silence later than another. */
#define REGROUP_SILENCES 2
/* A round that a signal cuts short may still have to link, drain and close. */
#define STOP_SILENCES 8

enum {
    FD_UPLINK = CREWS,
    FD_MEMBERS
};

struct cluster {
    struct roll roll;
    struct report report;
    struct worker worker;
    struct uplink uplink;
    struct members members;
    struct conductor conductor;
    bool leading;
    int64_t interrupted_ns;
    char log_path[PATH_MAX];
    struct pollfd fds[FD_MEMBERS + 1 + MAX_CALLERS + CLUSTER_MAX_NODES];
};

/* Nodes that share a file system each need a log of their own. */
static const char *name_log(struct cluster *cluster, const char *given)
{
    const struct roll *roll = &cluster->roll;
    const char *mark = given ? strstr(given, "%h") : NULL;
    if (!mark)
        return given;
    if (!roll->nodes || roll->rank == NO_PLACE)
        return NULL;
    snprintf(cluster->log_path, sizeof(cluster->log_path), "%.*s%s%s", (int)(mark - given), given,
             roll->hosts.names[roll->rank], mark + 2);
    return cluster->log_path;
}

/* A launcher merges the output of all ranks, so only the leader has any. */
static void set_voice(struct cluster *cluster, bool speaking)
{
    const struct options *options = cluster->roll.options;
    struct report *report = &cluster->report;
    report->text = false;
    report->details = speaking && !options->json && options->details;
    report->outages = speaking && !options->json && !report->details;
    report->json.to_stdout = speaking && options->json;
    report->progress.wanted = speaking && !options->json && progress_is_possible();
}

static bool set_up(struct cluster *cluster, const struct options *options, struct verdict *why)
{
    struct roll *roll = &cluster->roll;
    struct options logging = *options;
    struct hosts hosts;
    if (identity_read_hosts(options, &hosts, why) && !roll_init(roll, options, hosts))
        verdict_fail(why, "out of memory for %zu hosts", hosts.count);
    if (!verdict_passed(why) || !identity_find(roll, why))
        roll->rank = NO_PLACE;
    logging.log_path = name_log(cluster, options->log_path);
    if (!report_open(&cluster->report, &logging))
        verdict_fail(why, "cannot open the log '%s'", logging.log_path);
    pool_raise_descriptor_limit();
    if (!verdict_passed(why) || !crew_plan(&cluster->report.plan, roll, why))
        return false;
    lanes_read_ports(&roll->nodes[roll->rank]);
    if (!members_open(&cluster->members, roll, why))
        return false;
    if (!uplink_open(&cluster->uplink, roll))
        verdict_fail(why, "out of memory for %zu hosts", hosts.count);
    cluster->report.length_ns = (int64_t)options->duration_ns;
    worker_init(&cluster->worker, roll, &cluster->report);
    return verdict_passed(why);
}

static bool is_anyone_interrupted(const struct roll *roll)
{
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (roll->nodes[rank].progress.interrupted)
            return true;
    return false;
}

static bool has_gathered(const struct cluster *cluster, int64_t now_ns)
{
    const struct roll *roll = &cluster->roll;
    int64_t patience_ns = roll->order.step ? REGROUP_SILENCES * group_silence_limit_ns(roll)
                                           : (int64_t)roll->options->cluster.join_ns;
    if (cluster->uplink.state >= UPLINK_ASKING)
        return false;
    return members_are_complete(&cluster->members, roll) ||
           (!roll->order.step && is_anyone_interrupted(roll)) ||
           (cluster->uplink.searched && cluster->uplink.state == UPLINK_RESTING &&
            now_ns - cluster->members.joined_ns > patience_ns);
}

static void take_lead(struct cluster *cluster, int64_t now_ns)
{
    struct roll *roll = &cluster->roll;
    bool begun = roll->order.step;
    cluster->leading = true;
    set_voice(cluster, true);
    line_close(&cluster->uplink.line);
    cluster->uplink.state = UPLINK_RESTING;
    members_close_ranks(&cluster->members, roll);
    conductor_begin(&cluster->conductor, roll, now_ns);
    if (!begun)
        members_send_lanes(&cluster->members, roll);
}

/* Returns true if a signal has gone unheeded for too long. */
static bool heed_signal(struct cluster *cluster, int64_t now_ns)
{
    struct roll *roll = &cluster->roll;
    if (!cluster->interrupted_ns && (signals_stop_requested() || report_failed(&cluster->report))) {
        cluster->interrupted_ns = now_ns;
        roll->nodes[roll->rank].progress.interrupted = true;
    }
    if (!cluster->interrupted_ns || cluster->leading ||
        now_ns - cluster->interrupted_ns <= STOP_SILENCES * group_silence_limit_ns(roll))
        return false;
    verdict_fail(&roll->verdict, "%s had a signal, and no verdict came",
                 roll->hosts.names[roll->rank]);
    return true;
}

/* Returns how many milliseconds the next turn can wait, or -1 once the run is over. */
static int take_turn(struct cluster *cluster)
{
    struct roll *roll = &cluster->roll;
    int64_t now_ns = clock_now_ns();
    if ((!cluster->leading && uplink_listen(&cluster->uplink, roll, now_ns)) ||
        heed_signal(cluster, now_ns))
        return -1;
    members_listen(&cluster->members, roll, cluster->fds + FD_MEMBERS,
                   cluster->uplink.state == UPLINK_FOLLOWING, now_ns);
    int wait_ms = worker_turn(&cluster->worker, now_ns);
    uint64_t serial = order_serial(&roll->order);
    if (!cluster->leading && has_gathered(cluster, now_ns))
        take_lead(cluster, now_ns);
    else if (cluster->leading && conductor_advance(&cluster->conductor, roll, now_ns))
        return -1;
    uplink_tell(&cluster->uplink, roll, now_ns);
    members_tell(&cluster->members, roll, cluster->leading, now_ns);
    return serial == order_serial(&roll->order) ? wait_ms : 0;
}

static void take_part(struct cluster *cluster)
{
    set_voice(cluster, false);
    for (int wait_ms; (wait_ms = take_turn(cluster)) >= 0;) {
        worker_poll_fds(&cluster->worker, cluster->fds);
        cluster->fds[FD_UPLINK] = uplink_poll_fd(&cluster->uplink);
        members_poll_fds(&cluster->members, &cluster->roll, cluster->fds + FD_MEMBERS);
        poll(cluster->fds, FD_MEMBERS + members_fd_count(&cluster->roll), wait_ms);
    }
    worker_stop(&cluster->worker);
}

/* The result is out before any rank can exit, since launchers kill the job at the first failure. */
static void announce(struct cluster *cluster)
{
    struct roll *roll = &cluster->roll;
    struct report *report = &cluster->report;
    struct grand_totals grand = ruling_make(roll);
    progress_clear(&report->progress);
    if (!roll->options->json)
        result_print(roll, &cluster->worker, &grand);
    result_write(&report->json, roll, &cluster->worker, &grand);
    verdict_warn(&roll->verdict);
    if (fflush(stdout) != 0 || ferror(stdout) || report->json.error)
        verdict_fail(&roll->verdict, "%s could not write the result",
                     roll->hosts.names[roll->rank]);
    members_send_verdict(&cluster->members, roll);
}

/* A rank that the leader's result does not speak for says why itself. */
static void conclude(struct cluster *cluster)
{
    struct roll *roll = &cluster->roll;
    line_close(&cluster->uplink.line);
    if (!cluster->uplink.has_verdict)
        verdict_warn(&roll->verdict);
    result_write(&cluster->report.json, roll, &cluster->worker, NULL);
}

int cluster_run(const struct options *options)
{
    static struct cluster cluster;
    struct verdict why = {0};
    bool ready = set_up(&cluster, options, &why);
    if (ready)
        take_part(&cluster);
    if (!ready)
        report_no_run(&cluster.report, &why);
    else if (cluster.leading)
        announce(&cluster);
    else
        conclude(&cluster);
    bool passed = report_close(&cluster.report) && ready && verdict_passed(&cluster.roll.verdict);
    uplink_close(&cluster.uplink);
    members_close(&cluster.members, &cluster.roll);
    roll_free(&cluster.roll);
    return passed ? EXIT_PASS : EXIT_FAIL;
}
