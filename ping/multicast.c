#include "ping/multicast.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/cli/signals.h"
#include "ping/datagram.h"
#include "ping/diagnosis.h"
#include "ping/setup.h"

#define INVITATION_GAP_NS (200 * NS_PER_US)
#define REPEAT_NS (100 * NS_PER_MS)
#define RENEW_NS (2 * NS_PER_S)          /* a membership lasts 10 s */
#define JOIN_ALLOWANCE_NS (2 * NS_PER_S) /* for the subnet manager */
#define SETTLE_NS (300 * NS_PER_MS) /* for the switches to learn, and the last probes to arrive */
#define MIN_INTERVAL_NS NS_PER_MS

enum phase {
    PHASE_JOIN,
    PHASE_SEND,
    PHASE_COUNT,
};

struct member {
    struct ping_target *target;
    struct datagram_peer *peer;
    int64_t invited_ns;
    bool was_in_group; /* when the first probe was sent */
};

struct multicast {
    const struct ping_options *options;
    struct datagram_endpoint *endpoint;
    struct datagram_peer *group;
    struct member *members;
    size_t count, cursor;
    enum phase phase;
    int64_t turn_ns; /* of the member at the cursor */
    uint64_t sent;
    bool has_failed_send;
};

static bool is_settled(const struct multicast *test, const struct member *member)
{
    const struct datagram_status *status = datagram_status(member->peer);
    if (test->phase == PHASE_JOIN)
        return status->membership.state > MEMBER_JOINING || status->state == DATAGRAM_NO_RESPONDER;
    return !member->was_in_group ||
           (test->phase == PHASE_COUNT && status->membership.asked_at == test->sent);
}

/* The members take turns, so that their answers do not come in a burst. */
static void invite_next(struct multicast *test, int64_t now_ns)
{
    struct member *member = &test->members[test->cursor];
    bool is_urgent = test->phase != PHASE_SEND && !is_settled(test, member);
    test->cursor = (test->cursor + 1) % test->count;
    test->turn_ns = now_ns + MAX(INVITATION_GAP_NS, REPEAT_NS / (int64_t)test->count);
    if (!is_urgent && now_ns - member->invited_ns < RENEW_NS)
        return;
    member->invited_ns = now_ns;
    datagram_invite(member->peer, test->group);
}

static void work_until(struct multicast *test, int64_t until_ns)
{
    for (int64_t now_ns; (now_ns = clock_now_ns()) < until_ns;) {
        struct datagram_event event;
        if (datagram_next(test->endpoint, &event))
            continue;
        if (now_ns >= test->turn_ns)
            invite_next(test, now_ns);
        datagram_sleep(test->endpoint, MIN(until_ns, test->turn_ns));
    }
}

static bool have_all_settled(const struct multicast *test)
{
    for (size_t i = 0; i < test->count; i++)
        if (!is_settled(test, &test->members[i]))
            return false;
    return datagram_status(test->group)->state != DATAGRAM_RESOLVING;
}

/* The counts are wanted even after a signal. */
static void settle(struct multicast *test, enum phase phase, int64_t limit_ns)
{
    int64_t deadline_ns = clock_now_ns() + limit_ns;
    test->phase = phase;
    while (!have_all_settled(test) && clock_now_ns() < deadline_ns &&
           (phase == PHASE_COUNT || !signals_stop_requested()))
        work_until(test, clock_now_ns() + REPEAT_NS);
}

static void send_probes(struct multicast *test)
{
    const struct ping_options *options = test->options;
    int64_t due_ns = clock_now_ns() + SETTLE_NS;
    int64_t stop_ns = options->duration_ns ? due_ns + options->duration_ns : INT64_MAX;
    test->phase = PHASE_SEND;
    while (!signals_stop_requested() && (!options->count || test->sent < options->count) &&
           MIN(due_ns, clock_now_ns()) < stop_ns) {
        work_until(test, MIN(due_ns, clock_now_ns() + SIGNAL_CHECK_NS));
        if (clock_now_ns() < due_ns || due_ns >= stop_ns)
            continue;
        test->has_failed_send = datagram_status(test->group)->state != DATAGRAM_UP ||
                                datagram_send(test->group, test->sent + 1, options->size) < 0 ||
                                datagram_status(test->group)->state != DATAGRAM_UP;
        if (test->has_failed_send)
            return;
        test->sent++;
        due_ns = clock_now_ns() + MAX(options->interval_ns, MIN_INTERVAL_NS);
    }
    work_until(test, clock_now_ns() + SETTLE_NS);
}

/* Returns whether the member was in the group throughout, and has given its count. */
static bool check_membership(const struct multicast *test, const struct member *member)
{
    struct ping_target *target = member->target;
    const struct datagram_membership *known = &datagram_status(member->peer)->membership;
    const char *group = test->options->multicast;
    if (known->state == MEMBER_BUSY) {
        target_fail(target, "its rdsd is in as many groups as it will join: try again in 10 s");
    } else if (known->state == MEMBER_FAILED || known->state == MEMBER_JOINING) {
        target->cause = "it cannot join the group";
        target_fail_as(target, DIAGNOSIS_NO_MULTICAST,
                       "it answers, but cannot join %s. Check that its interface has multicast on, "
                       "and on InfiniBand the subnet manager's log and the group's rate and MTU",
                       group);
    } else if (!known->state || (member->was_in_group && known->asked_at != test->sent)) {
        diagnose_silence(target, test->options);
    } else if (!member->was_in_group || known->has_rejoined) {
        target_fail(target, "it was not in %s for the whole test: try again, with a longer -W",
                    group);
    }
    return target_passed(target);
}

static void judge(const struct multicast *test, const struct member *member)
{
    struct ping_target *target = member->target;
    const struct datagram_status *status = datagram_status(member->peer);
    struct probe_counts *counts = &target->probe.tracker.counts;
    target->probe.end_ns = clock_now_ns();
    target->probe.link.was_ever_up = status->membership.state != MEMBER_UNKNOWN;
    probe_link_follow(&target->probe.link, status);
    counts->sent = test->sent;
    if (test->has_failed_send && status->state != DATAGRAM_LOCAL_FAULT) {
        target_fail_as(target, DIAGNOSIS_SEND_FAILED, "this host cannot send to %s: %s",
                       test->options->multicast,
                       datagram_status(test->group)->detail[0]
                           ? datagram_status(test->group)->detail
                           : "it has not joined the group yet");
    } else if (!test->sent && !test->has_failed_send) {
        target_fail(target, "the run was stopped before its first probe");
    } else if (check_membership(test, member)) {
        counts->received = MIN(status->membership.received, test->sent);
        target->probe.loss.outbound = probes_lost(counts);
        target->probe.tracker.newest_answered = test->sent;
        if (counts->received) {
            diagnose_pings(target, test->options);
            return;
        }
        target->cause = "it answers, but gets none of the group's traffic";
        target_fail_as(target, DIAGNOSIS_NO_MULTICAST,
                       "it answers and has joined %s, but got none of %" PRIu64
                       " probes to the group. Check its firewall, IGMP snooping or the multicast "
                       "tables on the switches, and the MTU",
                       test->options->multicast, test->sent);
    }
}

static bool add_member(struct multicast *test, struct ping_target *target)
{
    struct member *member = &test->members[test->count];
    struct datagram_route route = target->probe.route;
    route.destination = test->options->group;
    if (!test->group && datagram_add(test->endpoint, &route, NULL, &test->group) < 0)
        return false;
    *member = (struct member){.target = target};
    target->probe.start_ns = clock_now_ns();
    if (datagram_add(test->endpoint, &target->probe.route, member, &member->peer) < 0)
        return false;
    test->count++;
    return true;
}

static void add_members(struct multicast *test, const struct ping_group *group)
{
    struct datagram_source source;
    bool is_ipv4 = urds_addr_is_ipv4(&test->options->group);
    datagram_source_read(&source, &group->targets[0]->source);
    for (size_t i = 0; i < group->count; i++) {
        struct ping_target *target = group->targets[i];
        if (urds_addr_is_ipv4(&target->source) != is_ipv4)
            target_fail_as(target, DIAGNOSIS_SETUP_FAILED,
                           "%s is an IPv%d group, and the host's address is of the other family",
                           test->options->multicast, is_ipv4 ? 4 : 6);
        else if (datagram_setup_path(target, test->options, &source) &&
                 (!test->members || !add_member(test, target)))
            target_fail_as(target, DIAGNOSIS_LOCAL_LIMIT, "out of memory");
    }
}

void multicast_run(const struct ping_group *group)
{
    struct multicast test = {.options = group->options,
                             .endpoint = datagram_setup_endpoint(group->targets, group->count),
                             .members = calloc(group->count, sizeof(struct member))};
    if (test.endpoint)
        add_members(&test, group);
    if (test.count) {
        settle(&test, PHASE_JOIN, test.options->timeout_ns + JOIN_ALLOWANCE_NS);
        for (struct member *each = test.members; each < test.members + test.count; each++)
            each->was_in_group = datagram_status(each->peer)->membership.state == MEMBER_JOINED;
        send_probes(&test);
        settle(&test, PHASE_COUNT, test.options->timeout_ns);
    }
    for (size_t i = 0; i < test.count; i++)
        judge(&test, &test.members[i]);
    datagram_close(test.endpoint);
    free(test.members);
}
