/* The runs of a sweep, and what they add up to. */
#include <inttypes.h>
#include <sys/param.h>

#include "common/cli/signals.h"
#include "stress/pair/roles.h"

static void fail_step(struct verdict *verdict, const struct sweep *sweep, unsigned step,
                      const struct verdict *why)
{
    for (uint32_t i = 0; i < why->count; i++)
        verdict_fail_as(verdict, why->codes[i], "at %s %" PRIu64 ", step %u of %u: %s",
                        sweep_name(sweep), sweep->values[step], step + 1, sweep->count,
                        why->reasons[i]);
    verdict->omitted += why->omitted;
}

static bool plan_step(struct stock_block *block, const struct pair_settings *options, unsigned step,
                      struct verdict *verdict)
{
    struct pair_settings changed = *options;
    struct verdict why = {0};
    sweep_apply(&options->sweep, step, &changed.plan);
    changed.plan.runs_to_follow = options->local ? 0 : options->sweep.count - 1 - step;
    bool good = active_plan(block, &changed, &why);
    fail_step(verdict, &options->sweep, step, &why);
    return good;
}

static void add_side(struct run_side *whole, const struct run_side *step, bool drained)
{
    struct totals before = whole->totals;
    *whole = *step;
    for (enum count count = 0; count < COUNTS; count++)
        whole->totals.counts.of[count] += before.counts.of[count];
    whole->totals.measured_ns += before.measured_ns;
    whole->totals.measured_acks += before.measured_acks;
    whole->totals.drained = drained;
}

/* A sweep has no single measured period, so its outcome has no rates for single tasks. */
static void add_outcome(struct outcome *whole, const struct outcome *step)
{
    if (!step->first.time_ns)
        return;
    for (size_t i = 0; i < step->side_count; i++)
        add_side(&whole->sides[i], &step->sides[i],
                 step->side_count == 2 && step->sides[i].totals.drained);
    whole->side_count = MAX(whole->side_count, step->side_count);
    whole->first = whole->last = step->first;
    whole->path = step->path;
    whole->stock_peer = step->stock_peer;
    histogram_merge(&whole->rtt, &step->rtt);
}

static void run_step(const struct pair_settings *options, unsigned step, struct run_report *report,
                     struct outcome *whole)
{
    struct stock_block block;
    struct outcome outcome = {0};
    if (!plan_step(&block, options, step, &whole->verdict))
        return;
    struct run_report quiet = report_for_step(report, &outcome);
    (options->local ? local_run : active_run)(options, &block, &quiet);
    report_step(report, &quiet, step == 0);
    add_outcome(whole, &outcome);
    fail_step(&whole->verdict, &options->sweep, step, &outcome.verdict);
}

int sweep_run(const struct pair_settings *options, struct run_report *report)
{
    const struct sweep *sweep = &options->sweep;
    struct outcome whole = {0};
    struct stock_block block;
    for (unsigned step = 0; step < sweep->count; step++)
        if (!plan_step(&block, options, step, &whole.verdict))
            break;
    for (unsigned step = 0; step < sweep->count && verdict_passed(&whole.verdict); step++) {
        if (signals_stop_requested() || report_failed(report))
            verdict_fail(&whole.verdict, "the sweep was stopped after %u of %u steps", step,
                         sweep->count);
        else
            run_step(options, step, report, &whole);
    }
    return report_outcome(report, &whole);
}
