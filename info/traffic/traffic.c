#include "info/traffic/traffic.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/number.h"
#include "common/cli/signals.h"
#include "info/traffic/job.h"
#include "info/traffic/mpi_rows.h"
#include "info/traffic/traffic_rows.h"
#include "info/view/fields.h"
#include "info/view/table.h"

/* Open endpoints publish every 50 ms, and drivers keep a reading of their counters for 10 ms. */
#define SETTLE_TIME_NS (100 * NS_PER_MS)
#define LONGEST_SLEEP_NS (500 * NS_PER_MS)

static const struct column columns[] = {
    {.heading = "Port", .key = "place", .left = true},
    {.heading = "Part", .key = "part", .left = true},
    {.heading = "TxBytes", .key = "sent_bytes", .width = 13},
    {.heading = "RxBytes", .key = "received_bytes", .width = 13},
    {.heading = "TxPkts", .key = "sent_packets"},
    {.heading = "RxPkts", .key = "received_packets"},
    {.heading = "TxMsgs", .key = "sent"},
    {.heading = "RxMsgs", .key = "received"},
    {.heading = "TxSize", .key = "sent_mean_bytes"},
    {.heading = "RxSize", .key = "received_mean_bytes"},
    {.heading = "Source", .key = "remark", .left = true, .absent = ""},
    {0},
};

static const char *member(struct json_object *row, const char *key)
{
    return json_object_get_string(json_object_object_get(row, key));
}

static void add_cells(struct json_object *row)
{
    const char *source = member(row, "source"), *note = member(row, "note");
    char place[CELL_TEXT], remark[CELL_TEXT];

    if (member(row, "device"))
        snprintf(place, sizeof(place), "%s:%s", member(row, "device"), member(row, "port"));
    else
        snprintf(place, sizeof(place), "(%s)", member(row, "transport"));
    jsonl_add_string(row, "place", place);
    snprintf(remark, sizeof(remark), "%s%s%s", source ?: "", source && note ? ": " : "",
             note ?: "");
    jsonl_add_string(row, "remark", remark);
}

static void print_table(const struct info_options *options, struct json_object *rows,
                        int64_t length_ns)
{
    size_t count = json_object_array_length(rows);
    char length[NUMBER_TEXT], time[TIME_TEXT];

    printf("\nTraffic in the %s to %s:\n", number_duration_text(length_ns, length),
           time_text((uint64_t)clock_wall_ns(), time));
    if (!count) {
        puts("This host has no RDMA device, and nothing went over shm or tcp.");
        return;
    }
    for (size_t i = 0; i < count; i++)
        add_cells(json_object_array_get_idx(rows, i));
    layout_print_rows(columns, table_style(options), rows, stdout);
}

static bool print(const struct info_options *options, const struct traffic_sample *before,
                  const struct traffic_sample *after)
{
    struct json_object *rows = traffic_rows(before, after);
    struct jsonl json = {.to_stdout = true};

    if (!rows) {
        warnx("out of memory for the traffic of the ports");
        return false;
    }
    if (!options->json)
        print_table(options, rows, after->taken_ns - before->taken_ns);
    for (size_t i = 0; options->json && i < json_object_array_length(rows); i++)
        jsonl_write(&json, json_object_get(json_object_array_get_idx(rows, i)));
    json_object_put(rows);
    return fflush(stdout) == 0 && !json.error;
}

/* Prints what has moved since the reading, and replaces it with a new one. */
static bool advance(const struct info_options *options, struct traffic_sample *sample)
{
    struct traffic_sample next;
    bool good = sample_read(&next, 0) && print(options, sample, &next);

    if (next.snapshot)
        report_new_warnings(sample->snapshot, next.snapshot);
    sample_free(sample);
    *sample = next;
    return good;
}

/* It sleeps in short steps, since a signal can come between the test of its flag and the sleep. */
static bool sleep_until(int64_t until_ns)
{
    for (int64_t left_ns; !signals_stop_requested() && (left_ns = until_ns - clock_now_ns()) > 0;)
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_ns, LONGEST_SLEEP_NS)}, NULL);
    return !signals_stop_requested();
}

static int follow(const struct info_options *options, struct traffic_sample *sample)
{
    int64_t due_ns = sample->taken_ns;

    signals_install();
    signal(SIGPIPE, SIG_DFL); /* so that `| head` ends it quietly */
    for (bool more = true; more;) {
        due_ns = MAX(due_ns + options->watch_ns, clock_now_ns() + options->watch_ns / 2);
        more = sleep_until(due_ns);
        if (!advance(options, sample))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static bool print_mpi(const struct info_options *options, struct mpi_job *job, int64_t length_ns)
{
    struct jsonl json = {.to_stdout = true};
    bool has_counts = mpi_job_end(job);

    if (has_counts && options->json)
        mpi_rows_write(job, length_ns, &json);
    else if (has_counts)
        mpi_rows_print(job, options);
    free(job->nodes);
    return has_counts && !json.error;
}

/* The command matters more than the ports' figures, so it runs even if they cannot be read. */
static int account_for_job(const struct info_options *options, struct traffic_sample *sample)
{
    int64_t began_ns = clock_now_ns();
    struct mpi_job mpi;

    if (options->mpi && !mpi_job_begin(&mpi))
        return EXIT_FAILURE;
    int status = job_run(options->command);

    for (struct timespec left = {.tv_nsec = SETTLE_TIME_NS}; nanosleep(&left, &left) < 0;)
        continue;
    bool good = sample->snapshot && advance(options, sample);
    if (options->mpi)
        good &= print_mpi(options, &mpi, clock_now_ns() - began_ns);
    return status ?: good ? EXIT_SUCCESS : EXIT_FAILURE;
}

int traffic_run(const struct info_options *options)
{
    struct traffic_sample sample;
    int status = EXIT_FAILURE;

    if (sample_read(&sample, 0))
        report_new_warnings(NULL, sample.snapshot);
    if (options->command)
        status = account_for_job(options, &sample);
    else if (sample.snapshot)
        status = follow(options, &sample);
    sample_free(&sample);
    return status;
}
