/* One rank of a cluster run. The leader is the lowest rank that is alive.
 *
 * A rank that follows nobody does two things: it admits higher ranks as its members, and it dials
 * the lower ones. When one of those admits it, it sends its own members away to do the same. When
 * it has every rank, or has waited long enough, it leads the run. If the leader is lost, all of
 * this begins again. */
#include "stress/cluster/cluster.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/cli/signals.h"
#include "stress/cluster/cluster_loads.h"
#include "stress/cluster/contact.h"
#include "stress/cluster/follower.h"
#include "stress/cluster/identity.h"
#include "stress/cluster/leader.h"
#include "stress/cluster/presence.h"
#include "stress/cluster/result.h"
#include "stress/cluster/scheduler.h"
#include "stress/cluster/subnets.h"
#include "stress/cluster/switch_counters.h"
#include "stress/cluster/task_count.h"
#include "stress/plan/stop.h"

/* One rank may notice the loss of the leader a whole silence limit later than another. */
#define REGROUP_SILENCES 2
/* A round that a signal cuts short may still have to link, drain and close. */
#define STOP_SILENCES 8
#define DELIVERY_TURN_MS 50
#define DELIVERY_AFTER_SIGNAL_NS (15 * NS_PER_S)

enum {
    FD_FOLLOWER = TASK_GROUPS,
    FD_MEMBERS = FD_FOLLOWER + FOLLOWER_FDS
};

struct rank_process {
    struct cluster_state cluster;
    struct run_report report;
    struct rank_worker worker;
    struct follower follower;
    struct members members;
    struct scheduler scheduler;
    bool leading;
    int64_t interrupted_ns; /* when this rank was told to stop, or 0 */
    int64_t stopping_ns;    /* when a command first said that some rank was, or 0 */
    char log_path[PATH_MAX];
    struct pollfd fds[FD_MEMBERS + 1 + MEMBERS_MAX_CALLERS + CLUSTER_MAX_NODES];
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

/* A launcher merges the output of all ranks, so only the leader prints. */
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
    if (!verdict_passed(why) || !switches_read(cluster, why) ||
        !task_group_plan(&self->report.plan, cluster, why))
        return false;
    cluster->nodes[cluster->rank].instance = (uint64_t)clock_wall_ns();
    task_count_offer(cluster, &self->report.plan);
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

/* The wait begins only when this rank has searched, since the others need as long to reach it. */
static bool has_gathered(const struct rank_process *self, int64_t now_ns)
{
    const struct cluster_state *cluster = &self->cluster;
    int64_t timeout_ns = cluster->command.step
                             ? REGROUP_SILENCES * contact_silence_limit_ns(cluster)
                             : (int64_t)cluster->options->cluster.join_ns;
    if (self->follower.state >= FOLLOWER_ASKING)
        return false;
    return members_are_complete(&self->members, cluster) ||
           (!cluster->command.step && is_anyone_interrupted(cluster)) ||
           (self->follower.searched_ns && self->follower.state == FOLLOWER_RESTING &&
            now_ns - MAX(self->members.joined_ns, self->follower.searched_ns) > timeout_ns);
}

/* Keeps in touch with the members, and does nothing else. */
static void attend_to_members(void *context)
{
    struct rank_process *self = context;
    struct cluster_state *cluster = &self->cluster;
    struct pollfd *fds = self->fds + FD_MEMBERS;
    members_send(&self->members, cluster, self->leading, clock_now_ns());
    members_poll_fds(&self->members, cluster, fds);
    poll(fds, members_fd_count(cluster), DELIVERY_TURN_MS);
    members_receive(&self->members, cluster, fds, false, clock_now_ns());
}

static void take_lead(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    switch_counters_begin(cluster, (struct meanwhile){attend_to_members, self});
    int64_t now_ns = clock_now_ns();
    self->leading = true;
    set_output(self, true);
    follower_hang_up(&self->follower);
    members_give_up_on_absent(&self->members, cluster);
    if (!cluster->command.step)
        cluster->began_ns = now_ns;
    scheduler_begin(&self->scheduler, cluster, now_ns);
    if (!cluster_can_judge_bandwidth(cluster) ||
        (switches_are_known(&cluster->switches) && !switches_place(cluster)))
        cluster->command.phase = ROUND_FINISH;
}

/* Returns true if this rank was told to stop long ago, and the leader has still not ended the run.
 */
static bool check_signal(struct rank_process *self, int64_t now_ns)
{
    struct cluster_state *cluster = &self->cluster;
    struct rank_progress *progress = &cluster->nodes[cluster->rank].progress;
    if (!self->stopping_ns && cluster->command.stopping)
        self->stopping_ns = now_ns;
    if (!self->interrupted_ns && report_stop_cause(&self->report)) {
        self->interrupted_ns = now_ns;
        progress->interrupted = true;
        progress->stop_cause = report_stop_cause(&self->report);
        progress->stopped_ns = (uint64_t)cluster_run_ns(cluster, now_ns);
    }
    if (!self->interrupted_ns || self->leading ||
        now_ns - self->interrupted_ns <= STOP_SILENCES * contact_silence_limit_ns(cluster))
        return false;
    verdict_fail(&cluster->verdict, "%s was told to stop, and the leader never sent a verdict",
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
    self->report.run_id = cluster->command.run_id;
    self->report.run_began_ns = cluster->began_ns;
    int wait_ms = worker_turn(&self->worker, now_ns);
    uint64_t serial = command_serial(&cluster->command);
    if (!self->leading && has_gathered(self, now_ns))
        take_lead(self);
    else if (self->leading && scheduler_advance(&self->scheduler, cluster, now_ns))
        return -1;
    now_ns = clock_now_ns(); /* taking the lead can last seconds */
    follower_send(&self->follower, cluster, now_ns);
    members_send(&self->members, cluster, self->leading, now_ns);
    return serial == command_serial(&cluster->command) ? wait_ms : 0;
}

static void take_part(struct rank_process *self)
{
    set_output(self, false);
    for (int wait_ms; (wait_ms = take_turn(self)) >= 0;) {
        worker_poll_fds(&self->worker, self->fds);
        follower_poll_fds(&self->follower, self->fds + FD_FOLLOWER);
        members_poll_fds(&self->members, &self->cluster, self->fds + FD_MEMBERS);
        poll(self->fds, FD_MEMBERS + members_fd_count(&self->cluster), wait_ms);
    }
    worker_stop(&self->worker);
}

/* A member that is out of reach gets the usual time to redial, since without the verdict it would
 * fail. Each member hangs up first, so that closing cannot reset a connection that it still reads.
 */
static void deliver_verdict(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    int64_t start_ns = clock_now_ns(), now_ns = start_ns;
    broadcast_result(&self->members.broadcast, cluster);
    while (members_await_verdict(&self->members, cluster) &&
           now_ns - start_ns < (signals_stop_requested() ? DELIVERY_AFTER_SIGNAL_NS
                                                         : contact_silence_limit_ns(cluster))) {
        attend_to_members(self);
        now_ns = clock_now_ns();
    }
}

/* The result is printed before any rank can exit, because launchers kill the whole job at the first
 * failure. */
static void announce(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    struct run_report *report = &self->report;
    switch_counters_end(cluster, (struct meanwhile){attend_to_members, self});
    struct cluster_totals sum = cluster_judge(cluster);
    progress_clear(&report->progress);
    if (!cluster->options->output.json)
        result_print(cluster, &self->worker, &sum);
    result_write(&report->json, cluster, &self->worker, &sum);
    verdict_warn(&cluster->verdict);
    if (fflush(stdout) != 0 || ferror(stdout) || report->json.error)
        verdict_fail(&cluster->verdict, "%s could not write the result",
                     cluster->hosts.names[cluster->rank]);
    deliver_verdict(self);
}

/* A leader of the first release passes a run that was stopped early, so its members check too. */
static void check_length(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    uint64_t lasted_ns = (uint64_t)cluster_run_ns(cluster, self->stopping_ns);
    presence_judge_length(cluster);
    if (verdict_passed(&cluster->verdict) && self->stopping_ns &&
        lasted_ns < cluster->options->duration_ns)
        stop_fail_early(&cluster->verdict, "another node", 0, lasted_ns,
                        cluster->options->duration_ns);
}

/* A rank prints its reasons only if the leader has not printed them. */
static void conclude(struct rank_process *self)
{
    struct cluster_state *cluster = &self->cluster;
    const struct leader_reply *reply = &self->follower.reply;
    bool leader_passed = verdict_passed(&cluster->verdict);
    follower_hang_up(&self->follower);
    if (reply->ending == ENDING_VERDICT && !reply->takes_redials)
        check_length(self);
    if (leader_passed || reply->ending != ENDING_VERDICT)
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
    path_survey_stop(&self.worker.paths.survey);
    scheduler_free(&self.scheduler);
    follower_close(&self.follower);
    members_close(&self.members, &self.cluster);
    cluster_free(&self.cluster);
    return passed ? EXIT_PASS : EXIT_FAIL;
}
