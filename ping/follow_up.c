/* Pings of rising sizes are sent one at a time, until one gets no reply. A slow path takes time in
 * proportion to the bytes, so each ping is given several times as long as all those before it took.
 * A ping that still fails is not taken as proof. The series is repeated on another link, with each
 * size sent twice, and only a second failure at the same size is put down to the MTU. */
#include "ping/follow_up.h"

#include <string.h>

#include "common/cli/signals.h"
#include "ping/setup.h"

#define FIRST_TIMEOUT_NS (2 * NS_PER_S)
#define TIMEOUT_FACTOR 8
/* A target whose replies have taken this long in all is slow, whatever else may be wrong. */
#define SLOW_NS (4 * NS_PER_S)
#define STAGGER_NS NS_PER_MS

/* With its headers, each size fits in one of the usual MTUs. The last fills a jumbo frame, so a
 * path that carries it carries packets of any size. */
static const uint32_t usual_sizes[] = {0, 100, 350, 850, 1300, 1850, 3900, 8800, 10240};
#define USUAL_SIZES (sizeof(usual_sizes) / sizeof(usual_sizes[0]))

struct attempt {
    struct probe_target probe;
    struct follow_up_result *result;
    struct follow_up_result found; /* by the series that is going on */
    int64_t total_rtt_ns;
    bool is_active;
};

struct series {
    const struct ping_target *model; /* gives the source and the transport */
    const struct ping_options *options;
    const atomic_bool *is_cancelled;
    struct attempt *attempts;
    struct probe_target **probes; /* has room for all attempts */
    size_t count;
    struct urds_endpoint *endpoint;
    unsigned repeats; /* of each size; it is also the least timeout, in seconds */
};

static bool must_stop(const struct series *series)
{
    return signals_stop_requested() || (series->is_cancelled && *series->is_cancelled);
}

static void note_outcome(struct attempt *attempt, uint32_t size)
{
    const struct tracker *tracker = &attempt->probe.tracker;
    attempt->total_rtt_ns += tracker->max_rtt_ns;
    if (tracker->counts.received || tracker->counts.corrupt) {
        attempt->found = (struct follow_up_result){FOLLOW_UP_ANSWERED, .answered_bytes = size};
        attempt->is_active = attempt->total_rtt_ns < SLOW_NS;
    } else {
        attempt->found.outcome = size ? FOLLOW_UP_DROPS_LARGE : FOLLOW_UP_SILENT;
        attempt->found.unanswered_bytes = size;
        attempt->is_active = false;
    }
}

/* Returns false if it was cut short. */
static bool ping_each_once(struct series *series, uint32_t size)
{
    struct probe_settings settings = {
        .format = {.size = size, .replies_are_empty = series->model->peer_is_kernel},
        .count = 1,
        .window = 1,
        .history = 1,
        .timeout_ns = size ? series->repeats * NS_PER_S : FIRST_TIMEOUT_NS,
        .stagger_ns = STAGGER_NS,
    };
    size_t count = 0;
    for (struct attempt *each = series->attempts; each < series->attempts + series->count; each++) {
        if (!each->is_active)
            continue;
        series->probes[count++] = &each->probe;
        settings.timeout_ns = MAX(settings.timeout_ns, TIMEOUT_FACTOR * each->total_rtt_ns);
    }
    if (!count)
        return true;
    settings.timeout_ns += size ? 0 : (int64_t)count * CONNECT_ALLOWANCE_NS;

    struct prober prober;
    int result = prober_open(&prober, series->endpoint, &settings, series->probes, count,
                             &(struct probe_observer){0});
    while (result == 0 && prober_is_busy(&prober) && !must_stop(series))
        result = prober_step(&prober, clock_now_ns() + SIGNAL_CHECK_NS);
    prober_close(&prober);
    for (size_t i = 0; i < count; i++)
        note_outcome((struct attempt *)series->probes[i], size);
    return result == 0 && !must_stop(series);
}

static bool run_series(struct series *series, unsigned repeats)
{
    uint32_t largest = series->options->size;
    if (setup_endpoint(&series->endpoint, series->model, series->options) < 0)
        return false;
    series->repeats = repeats;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < USUAL_SIZES && (!i || usual_sizes[i - 1] < largest); i++)
        for (unsigned repeat = 0; is_whole && repeat < repeats; repeat++)
            is_whole = ping_each_once(series, MIN(usual_sizes[i], largest));
    urds_close(series->endpoint);
    return is_whole;
}

static bool needs_confirming(const struct attempt *attempt)
{
    return attempt->found.outcome == FOLLOW_UP_DROPS_LARGE;
}

static bool confirm(struct series *series)
{
    bool is_needed = false;
    for (struct attempt *each = series->attempts; each < series->attempts + series->count; each++) {
        *each->result = each->found;
        each->is_active = needs_confirming(each);
        each->total_rtt_ns = 0;
        is_needed |= each->is_active;
    }
    if (is_needed && !run_series(series, 2))
        return false;
    for (struct attempt *each = series->attempts; each < series->attempts + series->count; each++) {
        uint32_t first_failure = each->result->unanswered_bytes;
        if (needs_confirming(each) && (each->found.unanswered_bytes != first_failure ||
                                       each->found.answered_bytes == first_failure))
            each->found.outcome = FOLLOW_UP_ANSWERED;
        *each->result = each->found;
    }
    return true;
}

void follow_up_run(struct ping_target *const *targets, size_t count,
                   const struct ping_options *options, const atomic_bool *is_cancelled,
                   struct follow_up_result *results)
{
    struct series series = {.model = targets[0],
                            .options = options,
                            .is_cancelled = is_cancelled,
                            .attempts = calloc(count, sizeof(struct attempt)),
                            .probes = calloc(count, sizeof(struct probe_target *)),
                            .count = count};
    for (size_t i = 0; series.attempts && i < count; i++)
        series.attempts[i] = (struct attempt){
            .probe.address = targets[i]->probe.address, .result = &results[i], .is_active = true};
    if (!series.attempts || !series.probes || must_stop(&series) || !run_series(&series, 1) ||
        !confirm(&series))
        memset(results, 0, count * sizeof(*results));
    free(series.probes);
    free(series.attempts);
}
