/* How a task tells its parent about its state, its failures and damaged messages. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "stress/task/internal.h"

#define MAX_FAULTS_DESCRIBED 5U

_Static_assert(sizeof(struct task_update) <= PIPE_BUF, "updates from different tasks must not mix");

void task_send_update(struct task *task, const struct task_update *update)
{
    (void)!write(task->args.update_fd, update, sizeof(*update));
}

void task_publish_state(struct task *task, enum task_state state)
{
    task->args.stats->state = state;
    task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
}

void task_fail(struct task *task, const char *format, ...)
{
    struct task_stats *stats = task->args.stats;
    if (stats->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stats->failure, sizeof(stats->failure), format, arguments);
    va_end(arguments);
    stats->failed = true;
    task_send_update(task, &(struct task_update){.kind = UPDATE_STATS});
}

void task_abort(struct task *task, const char *action)
{
    char local[URDS_ADDR_TEXT];
    task_fail(task, "the task at %s cannot %s: %s", urds_addr_text(&task->local, local), action,
              urds_last_error());
    task->broken = true;
}

bool task_fail_no_memory(struct task *task)
{
    task_fail(task, "a task is out of memory: lower -t, -d or -D");
    return false;
}

void task_describe_fault(struct task *task, const struct remote *remote, const char *format, ...)
{
    if (task->faults_described == MAX_FAULTS_DESCRIBED)
        return;
    task->faults_described++;
    char from[URDS_ADDR_TEXT], to[URDS_ADDR_TEXT];
    struct task_update update = {.kind = UPDATE_FAULT};
    size_t length =
        (size_t)sprintf(update.text, "from %s to %s: ", urds_addr_text(&remote->spec.addr, from),
                        urds_addr_text(&task->local, to));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(update.text + length, sizeof(update.text) - length, format, arguments);
    va_end(arguments);
    task_send_update(task, &update);
}
