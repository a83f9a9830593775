#include "stress/output/perfdata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <urds_inspect.h>

static void add_counter(struct perfdata *perfdata, const char *name, uint64_t value)
{
    if (perfdata->found == PERFDATA_MAX_COUNTERS)
        return;
    struct perfdata_counter *counter = &perfdata->counters[perfdata->found++];
    snprintf(counter->name, sizeof(counter->name), "%s", name);
    counter->value = value;
}

static void add_kernel_counter(const struct urds_kernel_row *row, void *perfdata)
{
    add_counter(perfdata, row->counter.name, row->counter.value);
}

static void read_counters(struct perfdata *perfdata)
{
    struct urds_snapshot *snapshot;
    perfdata->found = 0;
    if (perfdata->of_kernel) {
        urds_kernel_visit(URDS_KERNEL_COUNTERS, 0, add_kernel_counter, perfdata);
    } else if (urds_snapshot_take(&snapshot) == 0) {
        for (enum urds_counter counter = 0; counter < URDS_COUNTERS; counter++)
            add_counter(perfdata, urds_counter_name(counter),
                        urds_snapshot_counter(snapshot, counter));
        urds_snapshot_free(snapshot);
    }
}

static void parse_ticks(struct perfdata *perfdata, char *numbers)
{
    /* user, nice, system, idle, iowait, irq, softirq */
    static const enum cpu_use columns[] = {CPU_USER, CPU_USER, CPU_SYSTEM, CPU_IDLE,
                                           CPU_IDLE, CPU_IRQ,  CPU_IRQ};
    memset(perfdata->ticks, 0, sizeof(perfdata->ticks));
    for (size_t i = 0; i < sizeof(columns) / sizeof(columns[0]); i++)
        perfdata->ticks[columns[i]] += strtoull(numbers, &numbers, 10);
}

static void read_cpu(struct perfdata *perfdata)
{
    FILE *file = fopen("/proc/stat", "re");
    char *line = NULL;
    size_t room = 0;
    if (!file)
        return;
    while (getline(&line, &room, file) > 0) {
        if (strncmp(line, "cpu ", 4) == 0)
            parse_ticks(perfdata, line + 4);
        else if (strncmp(line, "intr ", 5) == 0)
            perfdata->interrupts = strtoull(line + 5, NULL, 10);
    }
    free(line);
    fclose(file);
}

void perfdata_start(struct perfdata *perfdata, bool of_kernel)
{
    perfdata->of_kernel = of_kernel;
    read_counters(perfdata);
    perfdata->columns = perfdata->found;
    read_cpu(perfdata);
    printf("::nr_tasks:count,req_size:bytes,ack_size:bytes,rdma_size:bytes,req_sent:count,"
           "thruput:kB/s,thruput_rdma:kB/s,thruput_rdma_out:kB/s,tx_delay:microseconds,"
           "rtt:microseconds,cpu:percent");
    for (size_t i = 0; i < perfdata->columns; i++) {
        const char *name = perfdata->counters[i].name;
        printf(",%s:%s", name, strstr(name, "_bytes") ? "bytes" : "count");
    }
    puts(",user:percent,system:percent,idle:percent,irq:percent,intr:count");
}

static double growth(uint64_t before, uint64_t after)
{
    return after > before ? (double)(after - before) : 0;
}

void perfdata_row(struct perfdata *perfdata, const struct plan *plan, const struct row_rates *rates)
{
    struct perfdata before = *perfdata;
    double ticks = 0;
    read_counters(perfdata);
    read_cpu(perfdata);
    printf("::%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.0f,%f,%f,%f,%f,%f,%f", plan->tasks,
           plan->request_size, plan->ack_size, plan->rdma_size, rates->sent * rates->seconds,
           rates->kib, rates->kib_in, rates->kib_out, rates_or(rates->send_us, 0),
           rates_or(rates->rtt_us, 0), rates_or(rates->cpu_percent, 0));
    for (size_t i = 0; i < perfdata->columns; i++)
        printf(",%f",
               growth(before.counters[i].value, perfdata->counters[i].value) / rates->seconds);
    for (enum cpu_use use = 0; use < CPU_USES; use++)
        ticks += growth(before.ticks[use], perfdata->ticks[use]);
    for (enum cpu_use use = 0; use < CPU_USES; use++)
        printf(",%f",
               ticks > 0 ? 100 * growth(before.ticks[use], perfdata->ticks[use]) / ticks : 0);
    printf(",%.0f\n", growth(before.interrupts, perfdata->interrupts));
}
