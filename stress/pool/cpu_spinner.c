#include "stress/pool/cpu_spinner.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "common/base/clock.h"
#include "stress/plan/cpus.h"
#include "stress/pool/child.h"

static int spin(const void *cpu)
{
    cpus_pin(*(const size_t *)cpu);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    for (;;)
        atomic_signal_fence(memory_order_seq_cst);
    return 0;
}

bool cpu_spinners_start(struct cpu_spinners *spinners, struct verdict *why)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    spinners->count = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        pid_t pid = child_start(spin, &cpu, SIGKILL);
        if (pid < 0) {
            verdict_fail(why, "cannot start the spinners of -c: %s", strerror(-pid));
            return false;
        }
        spinners->pids[spinners->count++] = pid;
    }
    return true;
}

void cpu_spinners_stop(struct cpu_spinners *spinners)
{
    for (unsigned i = 0; i < spinners->count; i++)
        kill(spinners->pids[i], SIGKILL);
    for (; spinners->count; spinners->count--)
        child_finish(spinners->pids[spinners->count - 1], 0);
}

int64_t cpu_spinners_spare_ns(const struct cpu_spinners *spinners)
{
    int64_t spare_ns = 0;
    for (unsigned i = 0; i < spinners->count; i++) {
        clockid_t clock;
        if (clock_getcpuclockid(spinners->pids[i], &clock) == 0)
            spare_ns += clock_read_ns(clock) / spinners->count;
    }
    return spare_ns;
}
