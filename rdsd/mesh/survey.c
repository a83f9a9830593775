#include "rdsd/mesh/survey.h"

#include <errno.h>
#include <poll.h>

#include "common/base/clock.h"
#include "rdsd/mesh/knock.h"

/* Only an rdsd that has just answered is waited for, and a busy one is slow to read its ports. */
#define REPLY_TIMEOUT_NS (15 * NS_PER_S)
#define STOP_CHECK_NS (100 * NS_PER_MS)
#define KNOCK_CHECK_MS 20
#define FEWEST_RECEIVE_FRAMES 16

struct question {
    struct member *member;
    struct knock knock;
    enum knock_answer answer;
    enum {
        UNASKED,
        ASKED,
        SETTLED
    } stage;
};

struct survey {
    const struct local_host *host;
    const struct mesh_shared *shared;
    struct question questions[MESH_MAX_PATHS];
    size_t count;
};

/* Only hosts that answer are dialled, since each failed dial would go into this host's history. */
static void knock_on_all(struct survey *survey)
{
    for (bool is_pending = true; is_pending && !survey->shared->must_stop;) {
        is_pending = false;
        for (struct question *each = survey->questions; each < survey->questions + survey->count;
             each++) {
            const struct mesh_route *route = &each->member->listed;
            if (each->answer == KNOCK_PENDING)
                each->answer =
                    knock_step(&each->knock, &route->source, &route->destination, clock_now_ns());
            is_pending |= each->answer == KNOCK_PENDING;
        }
        if (is_pending)
            poll(NULL, 0, KNOCK_CHECK_MS);
    }
    for (size_t i = 0; i < survey->count; i++)
        knock_end(&survey->questions[i].knock);
}

/* An rdsd that serves only verbs refuses TCP, and has to be asked over a queue pair. Returns
 * URDS_TRANSPORT_AUTO for a host that is not to be asked. */
static enum urds_transport transport_for(const struct survey *survey,
                                         const struct question *question)
{
    if (question->answer == KNOCK_ANSWERED)
        return URDS_TRANSPORT_TCP;
    bool serves_verbs = question->answer == KNOCK_REFUSED &&
                        survey->shared->settings.transport == URDS_TRANSPORT_VERBS;
    return serves_verbs && local_host_rails(survey->host) > 1 ? URDS_TRANSPORT_VERBS
                                                              : URDS_TRANSPORT_AUTO;
}

/* Returns how many questions the message answered. */
static size_t take_reply(struct survey *survey, struct urds_endpoint *endpoint)
{
    struct urds_addr from;
    const void *reply;
    size_t answered = 0;
    ssize_t length = urds_recv_borrow(endpoint, &from, &reply);
    for (size_t i = 0; length >= 0 && from.port == URDS_PING_PORT && i < survey->count; i++) {
        struct question *question = &survey->questions[i];
        if (question->stage != ASKED ||
            !IN6_ARE_ADDR_EQUAL(&question->member->listed.destination.ip, &from.ip))
            continue;
        member_take_ports(question->member, survey->host, reply, (size_t)length);
        question->stage = SETTLED;
        answered++;
    }
    urds_recv_release(endpoint);
    return answered;
}

/* Asks all that share the source and the transport of the first. */
static void ask_group(struct survey *survey, const struct question *first)
{
    const struct urds_attr attr = {.size = sizeof(attr),
                                   .local = first->member->listed.source,
                                   .transport = transport_for(survey, first),
                                   .wait_mode = URDS_WAIT_SLEEP,
                                   .receive_frames = FEWEST_RECEIVE_FRAMES,
                                   .max_message = PORT_LIST_MAX_BYTES,
                                   .linger_ms = 1};
    struct urds_endpoint *endpoint;
    size_t owed = 0;
    if (urds_open(&endpoint, &attr) < 0)
        return;
    for (struct question *each = survey->questions; each < survey->questions + survey->count;
         each++) {
        struct urds_addr to = each->member->listed.destination;
        to.port = URDS_PING_PORT;
        if (each->stage != UNASKED || transport_for(survey, each) != attr.transport ||
            !IN6_ARE_ADDR_EQUAL(&each->member->listed.source.ip, &attr.local.ip))
            continue;
        each->stage = urds_send(endpoint, &to, PORT_LIST_REQUEST, PORT_LIST_HEADER_BYTES, 0) == 0
                          ? ASKED
                          : SETTLED;
        owed += each->stage == ASKED;
    }
    int64_t until_ns = clock_now_ns() + REPLY_TIMEOUT_NS;
    while (owed && clock_now_ns() < until_ns && !survey->shared->must_stop) {
        int ready = urds_wait(endpoint, URDS_READABLE, STOP_CHECK_NS);
        if (ready < 0 && ready != -EINTR)
            break;
        owed -= ready > 0 ? take_reply(survey, endpoint) : 0;
    }
    urds_close(endpoint);
    for (size_t i = 0; i < survey->count; i++)
        if (survey->questions[i].stage == ASKED)
            survey->questions[i].stage = SETTLED;
}

void survey_members(struct member **members, size_t count, const struct local_host *host,
                    const struct mesh_shared *shared)
{
    struct survey survey = {.host = host, .shared = shared};
    for (size_t i = 0; i < count && !shared->must_stop; i++) {
        member_look_up(members[i], host);
        enum route_problem problem = members[i]->listed.problem;
        if (problem == ROUTE_PORTS_UNKNOWN || (problem == ROUTE_USABLE && members[i]->must_ask))
            survey.questions[survey.count++].member = members[i];
    }
    knock_on_all(&survey);
    for (size_t i = 0; i < survey.count; i++)
        if (survey.questions[i].stage == UNASKED &&
            transport_for(&survey, &survey.questions[i]) != URDS_TRANSPORT_AUTO)
            ask_group(&survey, &survey.questions[i]);
}
