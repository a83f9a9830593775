#include "ping/changes.h"

#include <math.h>
#include <time.h>

#include "common/base/number.h"
#include "common/base/text.h"
#include "common/output/summary.h"

/* Nothing resends a datagram, so the loss of one or two is no outage. */
#define MISSED_DATAGRAMS 3U

struct change {
    const struct ping_target *target;
    const char *state;
    int64_t down_ns; /* of the outage that has ended, or 0 */
    char detail[VERDICT_REASON_TEXT];
};

static void write_json(struct ping_report *report, const struct change *change)
{
    struct json_object *line = jsonl_line("change");
    summary_add_time(line, clock_wall_ns());
    jsonl_add_string(line, "host", change->target->host);
    jsonl_add_string(line, "port", change->target->port);
    jsonl_add_string(line, "state", change->state);
    jsonl_add_double(line, "down_s", change->down_ns ? (double)change->down_ns / NS_PER_S : NAN);
    jsonl_add_string(line, "detail", change->detail);
    ping_report_json(report, line);
}

static void write_text(struct ping_report *report, const struct change *change)
{
    const struct ping_target *target = change->target;
    char when[32] = "", span[NUMBER_TEXT], detail[VERDICT_REASON_TEXT];
    struct tm local;
    if (report->options->timestamps)
        ping_report_timestamp(report, clock_wall_ns());
    else if (localtime_r(&(time_t){time(NULL)}, &local))
        strftime(when, sizeof(when), "%F %T ", &local);
    printf("%s%s%s%s ", when, target->host, target->port[0] ? " port " : "", target->port);
    if (change->down_ns)
        printf("is up again after %s\n", number_duration_text(change->down_ns, span));
    else
        printf("is %s: %s\n", change->state,
               text_safe(detail, sizeof(detail), change->detail, SIZE_MAX));
    ping_report_flush(report);
}

static void report_change(struct ping_changes *changes, const struct change *change)
{
    pthread_mutex_lock(&changes->lock);
    (changes->report->options->json ? write_json : write_text)(changes->report, change);
    changes->output_failed = changes->report->error;
    pthread_mutex_unlock(&changes->lock);
}

void changes_note_missed(struct ping_changes *changes, struct ping_target *target,
                         uint64_t sequence)
{
    const struct probe_target *probe = &target->probe;
    if (!changes || target->down_since_ns ||
        sequence < probe->tracker.newest_answered + (probe->peer ? MISSED_DATAGRAMS : 1))
        return;
    const char *cause =
        probe->peer ? datagram_status(probe->peer)->detail : probe->link.failure.detail;
    struct change change = {.target = target, .state = "down"};
    target->down_since_ns = probe->unanswered_since_ns ?: clock_now_ns();
    snprintf(change.detail, sizeof(change.detail), "%s",
             cause[0] ? cause : "its pings get no reply");
    report_change(changes, &change);
}

void changes_note_reply(struct ping_changes *changes, struct ping_target *target,
                        const struct probe_reply *reply)
{
    if (!changes || !target->down_since_ns || reply->kind != REPLY_IN_TIME)
        return;
    report_change(changes,
                  &(struct change){.target = target,
                                   .state = "up",
                                   .down_ns = MAX(clock_now_ns() - target->down_since_ns, 1)});
    target->down_since_ns = 0;
}

void changes_note_untested(struct ping_changes *changes, const struct ping_target *target)
{
    struct change change = {.target = target, .state = "untested"};
    if (!changes)
        return;
    snprintf(change.detail, sizeof(change.detail), "%s",
             target_reason(target, target->reason_count - 1));
    report_change(changes, &change);
}
