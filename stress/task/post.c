/* What a task tells its parent, other than counts. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "stress/task/engine.h"

#define MAX_FAULTS_DESCRIBED 5U

_Static_assert(sizeof(struct notice) <= PIPE_BUF, "notices of different tasks must not mix");

void task_post_notice(struct task *task, const struct notice *notice)
{
    (void)!write(task->ties.notice_fd, notice, sizeof(*notice));
}

void task_post_state(struct task *task, enum task_state state)
{
    task->ties.board->state = state;
    task_post_notice(task, &(struct notice){.kind = NOTICE_BOARD});
}

void task_fail(struct task *task, const char *format, ...)
{
    struct board *board = task->ties.board;
    if (board->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(board->failure, sizeof(board->failure), format, arguments);
    va_end(arguments);
    board->failed = true;
    task_post_notice(task, &(struct notice){.kind = NOTICE_BOARD});
}

void task_break(struct task *task, const char *action)
{
    char local[URDS_ADDR_TEXT];
    task_fail(task, "the task at %s cannot %s: %s", urds_addr_text(&task->local, local), action,
              urds_last_error());
    task->broken = true;
}

bool task_lacks_memory(struct task *task)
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
    struct notice notice = {.kind = NOTICE_FAULT};
    size_t length =
        (size_t)sprintf(notice.text, "from %s to %s: ", urds_addr_text(&remote->spec.addr, from),
                        urds_addr_text(&task->local, to));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice.text + length, sizeof(notice.text) - length, format, arguments);
    va_end(arguments);
    task_post_notice(task, &notice);
}
