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
    FD_FOLLOWER = TASK_GROUPS,
    FD_MEMBERS
};

struct rank_process {
    struct cluster_state cluster;
    struct run_report report;
    struct rank_worker worker;
    struct follower follower;
    struct members members;
    struct scheduler scheduler;
    bool leading;
    int64_t interrupted_ns;
    char log_path[PATH_MAX];
    struct pollfd fds[FD_MEMBERS + 1 + MAX_PENDING + CLUSTER_MAX_NODES];
};

/* Nodes that share a file system each need a log of their own. */
static const char *name_log(struct rank_process *self, const char *given)
{
    const struct cluster_state *cluster = &self->cluster;
    const char *mark = given ? strstr(given, "%h") : NULL;
    if (!mark)
        return given;
    if (!cluster->nodes || cluster->rank == NO_INDEX)
        return NULL;
    snprintf(self->log_path, sizeof(self->log_path), "%.*s%s%s", (int)(mark - given), given,
             cluster->hosts.names[cluster->rank], mark + 2);
    return self->log_path;
}

/* A launcher merges the output of all ranks, so only the leader has any. */
static void set_output(struct rank_process *self, bool printing)
{
    const struct cluster_settings *options = self->cluster.options;
    struct run_report *report = &self->report;
    report->text = false;
    report->details = printing && !options->output.json && options->output.details;
    report->outages = printing && !options->output.json && !report->details;
    report->json.to_stdout = printing && options->output.json;
    report->progress.wanted = printing && !options->output.json && progress_is_possible();
}

static bool set_up(struct rank_process *self, const struct cluster_settings *options,
                   struct verdict *why)
{
    struct cluster_state *cluster = &self->cluster;
    struct output_settings logging = options->output;
    struct hosts hosts;
    if (identity_read_hosts(options, &hosts, why) && !cluster_init(cluster, options, hosts))
        verdict_fail(why, "out of memory for %zu hosts", hosts.count);
    if (!verdict_passed(why) || !identity_find(cluster, why))
        cluster->rank = NO_INDEX;
    logging.log_path = name_log(self, options->output.log_path);
    if (!report_open(&self->report, &logging, &options->plan.limits))
        verdict_fail(why, "cannot open the log '%s'", logging.log_path);
    if (!verdict_passed(why) || !task_group_plan(&self->report.plan, cluster, why))
        return false;
    subnets_read_ports(&cluster->nodes[cluster->rank]);
    if (!members_open(&self->members, cluster, why))
        return false;
    if (!follower_open(&self->follower, cluster))
        verdict_fail(why, "out of memory for %zu hosts", hosts.count);
    self->report.length_ns = (int64_t)options->duration_ns;
    worker_init(&self->worker, cluster, &self->report);
    return verdict_passed(why);
}

static bool is_anyone_interrupted(const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (cluster->nodes[rank].progress.interrupted)
            return true;
    return false;
}

static bool has_gathered(const struct rank_process *self, int64_t now_ns)
{
    const struct cluster_state *cluster = &self->cluster;
    int64_t timeout_ns = cluster->command.step ? REGROUP_SILENCES * group_silence_limit_ns(cluster)
                                               : (int64_t)cluster->options->cluster.join_ns;
    if (self->follower.state >= FOLLOWER_ASKING)
        return false;
    return members_are_complete(&self->members, cluster) ||
           (!cluster->command.step && is_anyone_interrupted(cluster)) ||
           (self->follower.searched && self->follower.state == FOLLOWER_RESTING &&
            now_ns - self->members.joined_ns > timeout_ns);
}

static void take_lead(struct rank_process *self, int64_t now_ns)
{
    struct cluster_state *cluster = &self->cluster;
    bool begun = cluster->command.step;
    self->leading = true;
    set_output(self, true);
    line_close(&self->follower.line);
    self->follower.state = FOLLOWER_RESTING;
    members_give_up_on_absent(&self->members, cluster);
    scheduler_begin(&self->scheduler, cluster, now_ns);
    if (!begun)
        members_send_subnets(&self->members, cluster);
}

/* Returns true if a signal has gone unheeded for too long. */
static bool check_signal(struct rank_process *self, int64_t now_ns)
{
    struct cluster_state *cluster = &self->cluster;
    if (!self->interrupted_ns && (signals_stop_requested() || report_failed(&self->report))) {
        self->interrupted_ns = now_ns;
        cluster->nodes[cluster->rank].progress.interrupted = true;
    }
    if (!self->interrupted_ns || self->leading ||
        now_ns - self->interrupted_ns <= STOP_SILENCES * group_silence_limit_ns(cluster))
        return false;
    verdict_fail(&cluster->verdict, "%s had a signal, and no verdict came",
                 cluster->hosts.names[cluster->rank]);
    return true;
}

/* Returns how many milliseconds the next turn can wait, or -1 once the run is over. */
static int take_turn(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    int64_t now_ns = clock_now_ns();
    if ((!self->leading && follower_receive(&self->follower, cluster, now_ns)) ||
        check_signal(self, now_ns))
        return -1;
    members_receive(&self->members, cluster, self->fds + FD_MEMBERS,
                    self->follower.state == FOLLOWER_FOLLOWING, now_ns);
    int wait_ms = worker_turn(&self->worker, now_ns);
    uint64_t serial = command_serial(&cluster->command);
    if (!self->leading && has_gathered(self, now_ns))
        take_lead(self, now_ns);
    else if (self->leading && scheduler_advance(&self->scheduler, cluster, now_ns))
        return -1;
    follower_send(&self->follower, cluster, now_ns);
    members_send(&self->members, cluster, self->leading, now_ns);
    return serial == command_serial(&cluster->command) ? wait_ms : 0;
}

static void take_part(struct rank_process *self)
{
    set_output(self, false);
    for (int wait_ms; (wait_ms = take_turn(self)) >= 0;) {
        worker_poll_fds(&self->worker, self->fds);
        self->fds[FD_FOLLOWER] = follower_poll_fd(&self->follower);
        members_poll_fds(&self->members, &self->cluster, self->fds + FD_MEMBERS);
        poll(self->fds, FD_MEMBERS + members_fd_count(&self->cluster), wait_ms);
    }
    worker_stop(&self->worker);
}

/* The result is out before any rank can exit, since launchers kill the job at the first failure. */
static void announce(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    struct run_report *report = &self->report;
    struct cluster_totals sum = cluster_judge(cluster);
    progress_clear(&report->progress);
    if (!cluster->options->output.json)
        result_print(cluster, &self->worker, &sum);
    result_write(&report->json, cluster, &self->worker, &sum);
    verdict_warn(&cluster->verdict);
    if (fflush(stdout) != 0 || ferror(stdout) || report->json.error)
        verdict_fail(&cluster->verdict, "%s could not write the result",
                     cluster->hosts.names[cluster->rank]);
    members_send_verdict(&self->members, cluster);
}

/* A rank that the leader's result does not speak for says why itself. */
static void conclude(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    line_close(&self->follower.line);
    if (!self->follower.has_verdict)
        verdict_warn(&cluster->verdict);
    result_write(&self->report.json, cluster, &self->worker, NULL);
}

int cluster_run(const struct cluster_settings *options)
{
    static struct rank_process self;
    struct verdict why = {0};
    bool ready = set_up(&self, options, &why);
    if (ready)
        take_part(&self);
    if (!ready)
        report_no_run(&self.report, &why);
    else if (self.leading)
        announce(&self);
    else
        conclude(&self);
    bool passed = report_close(&self.report) && ready && verdict_passed(&self.cluster.verdict);
    follower_close(&self.follower);
    members_close(&self.members, &self.cluster);
    cluster_free(&self.cluster);
    return passed ? EXIT_PASS : EXIT_FAIL;
}
