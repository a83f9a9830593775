#include "stress/pool/path_survey.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "stress/pool/child.h"

#define START_TIMEOUT_NS (60 * NS_PER_S)
#define SURVEY_LIMIT_NS (480 * NS_PER_S)
#define PROBES_LIMIT_NS (60 * NS_PER_S)

struct survey_results {
    /* The responder stores this with release once it has written its fault or opened its endpoints,
     * and the parent loads it with acquire. The rest is read only after the prober has ended. */
    atomic_bool has_responder_started;
    char responder_fault[DATAGRAM_DETAIL_TEXT], prober_fault[DATAGRAM_DETAIL_TEXT];
    size_t count;
    struct flow flows[];
};

struct survey_job {
    struct survey_results *results;
    const struct survey_subnet *subnets;
    size_t count;
    struct survey_settings settings;
    uint8_t tos;
};

static size_t size_of_results(size_t room)
{
    return sizeof(struct survey_results) + room * sizeof(struct flow);
}

static bool uses_udp(const struct survey_subnet *subnet)
{
    return subnet->transport == URDS_TRANSPORT_TCP || subnet->transport == URDS_TRANSPORT_SHM;
}

/* A copy of a control connection would keep it open after the parent has closed it. */
static void close_inherited_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1, end = (int)MIN(sysconf(_SC_OPEN_MAX), 1 << 16); fd < end; fd++)
        close(fd);
}

static void answer_for_ever(struct datagram_endpoint **endpoints, struct pollfd *fds, size_t count)
{
    for (;;) {
        struct datagram_event event;
        int64_t due_ns = clock_now_ns() + NS_PER_S;
        for (size_t i = 0; i < count; i++) {
            while (datagram_next(endpoints[i], &event))
                continue;
            due_ns = MIN(due_ns, datagram_due(endpoints[i]));
            fds[i] = (struct pollfd){.fd = datagram_fd(endpoints[i]), .events = POLLIN};
        }
        poll(fds, count, (int)(MAX(due_ns - clock_now_ns() + NS_PER_MS - 1, 0) / NS_PER_MS));
    }
}

static int run_responder(const void *argument)
{
    const struct survey_job *job = argument;
    char detail[DATAGRAM_DETAIL_TEXT] = "out of memory";
    struct datagram_endpoint **endpoints = calloc(job->count, sizeof(struct datagram_endpoint *));
    struct pollfd *fds = calloc(job->count, sizeof(*fds));
    int result = endpoints && fds ? 0 : -ENOMEM;
    close_inherited_descriptors();
    for (size_t i = 0; result == 0 && i < job->count; i++) {
        const struct survey_subnet *subnet = &job->subnets[i];
        const struct datagram_settings settings = {.answers_ud = !uses_udp(subnet),
                                                   .answers_udp = uses_udp(subnet),
                                                   .local = subnet->local};
        result = datagram_open(&endpoints[i], &settings, detail);
    }
    if (result < 0)
        memcpy(job->results->responder_fault, detail, sizeof(detail));
    atomic_store_explicit(&job->results->has_responder_started, true, memory_order_release);
    if (result == 0)
        answer_for_ever(endpoints, fds, job->count);
    free((void *)endpoints);
    free(fds);
    return 1;
}

/* All subnets are surveyed at once. */
static int run_prober(const void *argument)
{
    const struct survey_job *job = argument;
    struct survey_results *results = job->results;
    struct survey_peer *peers = calloc(job->count * PATH_SURVEY_MAX_PEERS + 1, sizeof(*peers));
    struct flows flows = {0};
    size_t count = 0;
    close_inherited_descriptors();
    for (size_t i = 0; peers && i < job->count; i++) {
        const struct survey_subnet *subnet = &job->subnets[i];
        for (size_t j = 0; j < subnet->count; j++) {
            struct datagram_route *route = &peers[count].route;
            peers[count++] = subnet->peers[j];
            route->source = subnet->local;
            route->transport = uses_udp(subnet) ? URDS_TRANSPORT_TCP : URDS_TRANSPORT_VERBS;
            route->tos = job->tos;
        }
    }
    int result =
        peers ? survey_run(&job->settings, peers, count, &flows, results->prober_fault) : -ENOMEM;
    for (size_t i = 0; i < count && !results->prober_fault[0]; i++)
        if (peers[i].is_stuck)
            memcpy(results->prober_fault, peers[i].status.detail, DATAGRAM_DETAIL_TEXT);
    for (; results->count < flows.count; results->count++)
        results->flows[results->count] = flows.of[results->count];
    flows_free(&flows);
    free(peers);
    return result < 0 || results->prober_fault[0];
}

static void fail(struct verdict *why, const char *cause)
{
    verdict_fail(why, "the paths could not be tested: %.*s", DATAGRAM_DETAIL_TEXT - 1, cause);
}

static pid_t start(int (*body)(const void *), const struct survey_job *job, struct verdict *why)
{
    pid_t pid = child_start(body, job, SIGKILL);
    if (pid < 0)
        fail(why, strerror(-pid));
    return MAX(pid, 0);
}

void path_survey_answer(struct path_survey *survey, const struct survey_subnet *subnets,
                        size_t count, struct verdict *why)
{
    void *shared = mmap(NULL, size_of_results(count * FLOWS_MAX_A_PAIR), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) {
        fail(why, strerror(errno));
        return;
    }
    survey->results = shared;
    survey->room = count * FLOWS_MAX_A_PAIR;
    survey->deadline_ns = clock_now_ns() + START_TIMEOUT_NS;
    if (count)
        survey->responder =
            start(run_responder,
                  &(struct survey_job){.results = shared, .subnets = subnets, .count = count}, why);
}

bool path_survey_is_answering(struct path_survey *survey, struct verdict *why)
{
    const struct survey_results *results = survey->results;
    if (!survey->responder)
        return true;
    if (!atomic_load_explicit(&results->has_responder_started, memory_order_acquire)) {
        if (clock_now_ns() < survey->deadline_ns)
            return false;
        fail(why, "the process that answers probes did not start");
    } else if (results->responder_fault[0]) {
        fail(why, results->responder_fault);
    }
    return true;
}

/* A host is probed by about as many peers as it probes, and they share its responder. */
static uint32_t choose_window(const struct survey_subnet *subnets, size_t count, unsigned flows)
{
    size_t peers = 1;
    for (size_t i = 0; i < count; i++)
        peers = MAX(peers, subnets[i].count);
    return survey_window(peers * flows);
}

void path_survey_begin(struct path_survey *survey, const struct survey_subnet *subnets,
                       size_t count, unsigned flows, uint8_t tos, struct loss_limit limit,
                       struct verdict *why)
{
    const struct survey_job job = {
        .results = survey->results,
        .subnets = subnets,
        .count = count,
        .settings = {.flows = flows,
                     .probes = {.count = SURVEY_PROBES,
                                .window = choose_window(subnets, count, flows)},
                     .duration_ns = PROBES_LIMIT_NS,
                     .limit = limit},
        .tos = tos};
    survey->deadline_ns = clock_now_ns() + SURVEY_LIMIT_NS;
    survey->prober = survey->results ? start(run_prober, &job, why) : 0;
}

bool path_survey_collect(struct path_survey *survey, struct flows *flows, struct verdict *why)
{
    struct survey_results *results = survey->results;
    int status = 0;
    if (!survey->prober)
        return true;
    if (waitpid(survey->prober, &status, WNOHANG) == 0) {
        if (clock_now_ns() < survey->deadline_ns)
            return false;
        status = child_finish(survey->prober, 0);
    }
    survey->prober = 0;
    if (status == CHILD_TOO_SLOW)
        fail(why, "the probes and traces did not end in time");
    else if (status != 0)
        fail(why, results->prober_fault[0] ? results->prober_fault : "their process died");
    else if (!flows_add_all(flows, &(struct flows){results->flows, results->count}))
        fail(why, strerror(ENOMEM));
    return true;
}

void path_survey_stop(struct path_survey *survey)
{
    if (survey->prober)
        child_finish(survey->prober, 0);
    if (survey->responder)
        child_finish(survey->responder, 0);
    if (survey->results)
        munmap(survey->results, size_of_results(survey->room));
    *survey = (struct path_survey){0};
}
