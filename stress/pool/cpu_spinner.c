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

bool soak_start(struct soak *soak, struct verdict *why)
{
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof(allowed), &allowed);
    soak->count = 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        pid_t pid = child_start(spin, &cpu, SIGKILL);
        if (pid < 0) {
            verdict_fail(why, "cannot start the spinners of -c: %s", strerror(-pid));
            return false;
        }
        soak->pids[soak->count++] = pid;
    }
    return true;
}

void soak_stop(struct soak *soak)
{
    for (unsigned i = 0; i < soak->count; i++)
        kill(soak->pids[i], SIGKILL);
    for (; soak->count; soak->count--)
        child_finish(soak->pids[soak->count - 1], 0);
}

int64_t soak_spare_ns(const struct soak *soak)
{
    int64_t spare_ns = 0;
    for (unsigned i = 0; i < soak->count; i++) {
        clockid_t clock;
        if (clock_getcpuclockid(soak->pids[i], &clock) == 0)
            spare_ns += clock_read_ns(clock) / soak->count;
    }
    return spare_ns;
}
