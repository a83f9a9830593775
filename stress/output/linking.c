/* How far the tasks have come with their endpoints and links, when that takes long. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/base/clock.h"
#include "common/output/summary.h"
#include "stress/output/report.h"

#define SHOW_INTERVAL_NS NS_PER_S
#define LOG_INTERVAL_NS (5 * NS_PER_S)
/* A busy host can hold up any run, and one with no more links than this keeps stderr empty. */
#define MANY_LINKS 256U

struct linking {
    uint64_t tasks, bound, links, links_up;
};

static struct linking read_linking(const struct pool *pool)
{
    uint64_t tasks = pool->setup->plan->tasks;
    return (struct linking){.tasks = tasks,
                            .bound = pool_count_reached(pool, TASK_BOUND),
                            .links = tasks * pool->setup->remote_count,
                            .links_up = pool_counts(pool).of[COUNT_LINKS]};
}

static void describe(const struct linking *linking, const struct plan *plan, char *text,
                     size_t room)
{
    char advice[PLAN_ADVICE_TEXT] = "";
    if (linking->links > MANY_LINKS)
        plan_paired_advice(plan, advice);
    if (linking->bound < linking->tasks)
        snprintf(text, room, "%" PRIu64 " of %" PRIu64 " tasks are ready to link%s", linking->bound,
                 linking->tasks, advice);
    else
        snprintf(text, room, "%" PRIu64 " of %" PRIu64 " links are up%s", linking->links_up,
                 linking->links, advice);
}

static void log_linking(struct run_report *report, const struct linking *linking)
{
    struct json_object *line = jsonl_line("linking");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_uint(line, "tasks", linking->tasks);
    jsonl_add_uint(line, "tasks_ready", linking->bound);
    jsonl_add_uint(line, "links", linking->links);
    jsonl_add_uint(line, "links_up", linking->links_up);
    jsonl_write(&report->json, line);
}

void report_linking(struct run_report *report, const struct pool *pool, int64_t now_ns)
{
    char text[PLAN_ADVICE_TEXT + 96];
    if (!pool->count || pool->setup->plan->stock ||
        now_ns - MAX(pool->started_ns, report->linking_shown_ns) < SHOW_INTERVAL_NS)
        return;
    struct linking linking = read_linking(pool);
    report->linking_shown_ns = now_ns;
    describe(&linking, pool->setup->plan, text, sizeof(text));
    progress_show_text(&report->progress, text);
    if (linking.links <= MANY_LINKS || linking.links_up == linking.links ||
        now_ns - MAX(pool->started_ns, report->linking_logged_ns) < LOG_INTERVAL_NS)
        return;
    report->linking_logged_ns = now_ns;
    log_linking(report, &linking);
    if (!report->progress.wanted && (report->text || report->outages || report->details))
        warnx("%s", text);
}
