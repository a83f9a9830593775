/* The control thread runs a task when it is due, and only then. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "rds/base/control_thread.h"
#include "rds/base/loop.h"

#define TASKS 200

struct counted_task {
    struct control_task task;
    atomic_int runs, ready_runs, fd;
    uint64_t interval;
};

static struct counted_task tasks[TASKS];

static int count_run(struct control_task *task, uint64_t now)
{
    struct counted_task *counted = container_of(task, struct counted_task, task);
    int fd = counted->fd;

    if (task->fd_ready && fd >= 0)
        eventfd_clear(fd);
    task->next_run = counted->interval ? now + counted->interval : NEVER;
    counted->ready_runs += task->fd_ready;
    counted->runs++;
    return fd;
}

static void await_count(const atomic_int *count, int least)
{
    for (uint64_t deadline = monotonic_now() + 60 * SECOND; *count < least; usleep(100))
        assert_true(monotonic_now() < deadline);
}

static void start_task(struct counted_task *counted, int fd, uint64_t interval)
{
    *counted = (struct counted_task){.task.run = count_run, .fd = fd, .interval = interval};
    assert_int_equal(control_thread_hold(), 0);
    control_thread_add(&counted->task);
    await_count(&counted->runs, 1);
}

static void end_task(struct counted_task *counted)
{
    control_thread_remove(&counted->task);
    control_thread_release();
}

static void one_task_is_not_run_for_what_happens_to_others(void **state)
{
    int fd = eventfd(0, EFD_NONBLOCK);

    (void)state;
    start_task(&tasks[0], fd, 0);
    start_task(&tasks[1], -1, MILLISECOND);
    for (int i = 2; i < TASKS; i++)
        start_task(&tasks[i], -1, 0);
    eventfd_raise(fd);
    await_count(&tasks[0].ready_runs, 1);
    await_count(&tasks[1].runs, 5);
    control_thread_wake(&tasks[2].task);
    await_count(&tasks[2].runs, 2);
    for (int i = 0; i < TASKS; i++)
        end_task(&tasks[i]);
    assert_int_equal(tasks[0].runs, 2);
    for (int i = 3; i < TASKS; i++)
        assert_int_equal(tasks[i].runs, 1);
    close(fd);
}

static void a_descriptor_wakes_its_task_only_while_it_is_wanted(void **state)
{
    int fd = eventfd(0, EFD_NONBLOCK);

    (void)state;
    start_task(&tasks[0], fd, 0);
    start_task(&tasks[1], -1, MILLISECOND);
    tasks[0].fd = -1;
    control_thread_wake(&tasks[0].task);
    await_count(&tasks[0].runs, 2);
    await_count(&tasks[1].runs, tasks[1].runs + 2);
    eventfd_raise(fd);
    await_count(&tasks[1].runs, tasks[1].runs + 3);
    assert_int_equal(tasks[0].ready_runs, 0);
    tasks[0].fd = fd;
    control_thread_wake(&tasks[0].task);
    await_count(&tasks[0].ready_runs, 1);
    end_task(&tasks[0]);
    end_task(&tasks[1]);
    close(fd);
}

static void the_heap_keeps_its_earliest_deadline_first(void **state)
{
    struct deadline deadlines[TASKS], *room[TASKS];
    struct deadline_heap heap = {.of = room};
    bool is_in[TASKS] = {0};
    unsigned seed = 1;

    (void)state;
    for (int step = 0; step < 5000; step++) {
        int i = rand_r(&seed) % TASKS;
        uint64_t at = (uint64_t)rand_r(&seed) % 1000, earliest = NEVER;

        if (!is_in[i])
            deadline_heap_add(&heap, &deadlines[i], at);
        else if (at % 3)
            deadline_heap_move(&heap, &deadlines[i], at);
        else
            deadline_heap_remove(&heap, &deadlines[i]);
        is_in[i] = !is_in[i] || at % 3;
        for (int j = 0; j < TASKS; j++)
            earliest = is_in[j] ? min_u64(earliest, deadlines[j].at) : earliest;
        assert_int_equal(heap.count ? heap.of[0]->at : NEVER, earliest);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_task_is_not_run_for_what_happens_to_others),
        cmocka_unit_test(a_descriptor_wakes_its_task_only_while_it_is_wanted),
        cmocka_unit_test(the_heap_keeps_its_earliest_deadline_first),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
