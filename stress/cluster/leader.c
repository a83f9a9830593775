#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/output/jsonl.h"
#include "stress/cluster/group.h"
#include "stress/plan/address.h"

#define CALLER_PATIENCE_NS (10 * NS_PER_S)
#define CROWDED_PATIENCE_NS NS_PER_S /* while another caller waits for its seat */
#define FAREWELL_NS (10 * NS_PER_S)

bool members_open(struct members *members, const struct roll *roll, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    struct urds_addr address =
        address_with_port(&roll->nodes[roll->rank].address, roll->options->plan.port);
    *members = (struct members){.lines = calloc(roll->hosts.count, sizeof(void *)),
                                .listener = -ENOMEM,
                                .joined_ns = clock_now_ns()};
    if (members->lines)
        members->listener = channel_listen(&address);
    if (members->listener < 0)
        verdict_fail(why, "%s cannot listen on %s: %s%s", roll->hosts.names[roll->rank],
                     urds_addr_text(&address, text), strerror(-members->listener),
                     members->listener == -EADDRINUSE
                         ? "; start one process a node (srun --ntasks-per-node=1, mpirun -N 1), or "
                           "choose another -p"
                         : "");
    return members->listener >= 0;
}

/* last_word may be NULL. */
static void hang_up(struct line **line, struct json_object *last_word)
{
    if (last_word)
        line_send(*line, last_word);
    if (*line)
        line_close(*line);
    free(*line);
    *line = NULL;
}

void members_close(struct members *members, const struct roll *roll)
{
    if (!members->lines)
        return;
    for (size_t i = 0; i < MAX_CALLERS; i++)
        hang_up(&members->callers[i], NULL);
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        hang_up(&members->lines[rank], NULL);
    free(members->lines);
    if (members->listener >= 0)
        close(members->listener);
}

/* MAX_CALLERS if all are taken by callers that have only just come. */
static size_t free_seat(const struct members *members, int64_t now_ns)
{
    size_t found = MAX_CALLERS;
    for (size_t i = 0; i < MAX_CALLERS; i++) {
        if (!members->callers[i])
            return i;
        if (now_ns - members->callers[i]->heard_ns > CROWDED_PATIENCE_NS)
            found = i;
    }
    return found;
}

void members_poll_fds(const struct members *members, const struct roll *roll, struct pollfd *fds)
{
    bool room = free_seat(members, clock_now_ns()) < MAX_CALLERS;
    *fds++ = (struct pollfd){.fd = room ? members->listener : -1, .events = POLLIN};
    for (size_t i = 0; i < MAX_CALLERS; i++)
        *fds++ = line_poll_fd(members->callers[i]);
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        *fds++ = line_poll_fd(members->lines[rank]);
}

static void accept_callers(struct members *members, int64_t now_ns)
{
    for (size_t seat; (seat = free_seat(members, now_ns)) < MAX_CALLERS;) {
        struct line *line = calloc(1, sizeof(*line));
        if (!line || !channel_accept(&line->channel, members->listener)) {
            free(line);
            return;
        }
        line->heard_ns = now_ns;
        hang_up(&members->callers[seat], NULL);
        members->callers[seat] = line;
    }
}

static bool may_join(const struct members *members, const struct roll *roll, size_t rank,
                     const struct line *caller, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    const struct urds_addr *holder = &roll->nodes[rank].address;
    if (rank <= roll->rank)
        verdict_fail(why, "it dialled %s, which is no lower rank: check the names in the list",
                     roll->hosts.names[roll->rank]);
    else if (roll->order.roster[rank] == STANDING_MISSING)
        verdict_fail(why, "the run began without it: raise --join-timeout");
    else if (!roll_is_alive(roll, rank))
        verdict_fail(why, "the others have given it up for dead");
    else if (members->lines[rank] && !address_same_host(holder, &caller->channel.peer))
        verdict_fail(why, "%s has joined with the same rank", urds_addr_host(holder, text));
    return verdict_passed(why);
}

static void admit(struct members *members, struct roll *roll, struct line **caller,
                  struct json_object *message, int64_t now_ns)
{
    struct verdict why = {0};
    size_t rank = NO_PLACE;
    if (!wire_read_join(roll, message, &rank, &why) ||
        !may_join(members, roll, rank, *caller, &why) || !wire_admit(roll, rank, message, &why)) {
        if (rank != NO_PLACE && !roll->order.step && !members->lines[rank] && rank != roll->rank)
            snprintf(roll->nodes[rank].fate, FATE_TEXT, "%.*s", FATE_TEXT - 1, why.reasons[0]);
        hang_up(caller, wire_refusal(why.reasons[0]));
        return;
    }
    struct node *node = &roll->nodes[rank];
    node->address = address_with_port(&(*caller)->channel.peer, 0);
    node->fate[0] = '\0';
    hang_up(&members->lines[rank], NULL);
    members->lines[rank] = *caller;
    members->joined_ns = now_ns;
    *caller = NULL;
}

static void hear_caller(struct members *members, struct roll *roll, struct line **caller, bool busy,
                        int64_t now_ns)
{
    channel_fill(&(*caller)->channel);
    struct json_object *message = line_take(*caller, now_ns);
    if (message && busy)
        hang_up(caller, jsonl_line("busy"));
    else if (message)
        admit(members, roll, caller, message, now_ns);
    else if ((*caller)->channel.fd < 0 || now_ns - (*caller)->heard_ns > CALLER_PATIENCE_NS)
        hang_up(caller, NULL);
    json_object_put(message);
}

/* Before the run, a rank that leaves may have found a lower leader, or may come again. */
static void lose_member(struct members *members, struct roll *roll, size_t rank, const char *how)
{
    if (roll->order.step)
        roll_lose_touch(roll, rank, members->lines[rank]->heard_ns, how);
    else
        hang_up(&members->lines[rank], NULL);
}

static void hear_member(struct members *members, struct roll *roll, size_t rank, bool readable,
                        int64_t now_ns)
{
    struct line *line = members->lines[rank];
    int64_t limit_ns = group_silence_limit_ns(roll);
    struct verdict why;
    why.count = why.omitted = 0;
    if (readable || now_ns - line->heard_ns > limit_ns)
        channel_fill(&line->channel);
    for (struct json_object *message; !why.count && (message = line_take(line, now_ns));) {
        wire_read_member(roll, rank, message, &why);
        json_object_put(message);
    }
    if (why.count)
        lose_member(members, roll, rank, why.reasons[0]);
    else if (line->channel.fd < 0)
        lose_member(members, roll, rank, channel_error_text(&line->channel));
    else if (now_ns - line->heard_ns > limit_ns)
        lose_member(members, roll, rank, "no answer");
}

void members_listen(struct members *members, struct roll *roll, const struct pollfd *fds, bool busy,
                    int64_t now_ns)
{
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        struct line **line = &members->lines[rank];
        if (*line && busy)
            hang_up(line, jsonl_line("busy"));
        if (*line)
            hear_member(members, roll, rank, fds[1 + MAX_CALLERS + rank].revents, now_ns);
        if (*line && !roll_is_alive(roll, rank))
            hang_up(line, wire_refusal("the others have given it up for dead"));
    }
    if (fds[0].revents)
        accept_callers(members, now_ns);
    for (size_t i = 0; i < MAX_CALLERS; i++)
        if (members->callers[i])
            hear_caller(members, roll, &members->callers[i], busy, now_ns);
    if (busy)
        members->joined_ns = now_ns;
}

static bool is_absent(const struct members *members, const struct roll *roll, size_t rank)
{
    return rank != roll->rank && roll_is_alive(roll, rank) && !members->lines[rank];
}

bool members_are_complete(const struct members *members, const struct roll *roll)
{
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (is_absent(members, roll, rank) && (roll->order.step || !roll->nodes[rank].fate[0]))
            return false;
    return true;
}

void members_close_ranks(struct members *members, struct roll *roll)
{
    char waited[NUMBER_TEXT];
    number_duration_text(clock_now_ns() - members->joined_ns, waited);
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        if (!is_absent(members, roll, rank))
            continue;
        if (roll->order.step)
            roll_lose(roll, rank, STANDING_DIED, "it did not turn to %s once the leader was lost",
                      roll->hosts.names[roll->rank]);
        else
            roll_lose(
                roll, rank, STANDING_MISSING,
                "it was awaited for %s (--join-timeout); check that the command runs there, and "
                "that TCP port %u is open between the nodes",
                waited, (unsigned)roll->options->plan.port);
    }
}

static void broadcast(struct members *members, const struct roll *roll, struct json_object *message)
{
    uint8_t frame[CHANNEL_MAX_FRAME];
    size_t length = channel_frame(frame, message, false);
    for (size_t rank = 0; rank < roll->hosts.count; rank++)
        if (members->lines[rank])
            line_write(members->lines[rank], frame, length);
}

void members_send_lanes(struct members *members, const struct roll *roll)
{
    for (size_t lane = 0; lane < roll->lane_count; lane++)
        for (size_t first = 0; first < roll->hosts.count; first += WIRE_ADDRESSES_AT_ONCE)
            broadcast(members, roll, wire_lane(roll, lane, first));
}

void members_tell(struct members *members, const struct roll *roll, bool leading, int64_t now_ns)
{
    const struct order *order = &roll->order;
    if (leading && (order_serial(order) != order_serial(&members->told) ||
                    order->stopping != members->told.stopping ||
                    strcmp(order->roster, members->told.roster) != 0)) {
        members->told = *order;
        broadcast(members, roll, wire_order(order));
    }
    for (size_t rank = 0; rank < roll->hosts.count; rank++) {
        struct line *line = members->lines[rank];
        if (line && (!line->told_ns || now_ns - line->told_ns >= HEARTBEAT_NS))
            line_send(line, jsonl_line("alive"));
        if (line)
            line_flush(line);
    }
}

/* The member hangs up first: closing on its unread heartbeats would reset the connection. */
void members_send_verdict(struct members *members, const struct roll *roll)
{
    int64_t until_ns = clock_now_ns() + FAREWELL_NS;
    for (uint32_t i = 0; i < roll->verdict.count; i++)
        broadcast(members, roll, wire_reason(roll->verdict.reasons[i]));
    broadcast(members, roll, wire_verdict(roll));
    for (bool waiting = true; waiting && clock_now_ns() < until_ns; usleep(2000)) {
        waiting = false;
        for (size_t rank = 0; rank < roll->hosts.count; rank++) {
            struct line *line = members->lines[rank];
            if (!line)
                continue;
            line_flush(line);
            channel_skip(&line->channel, line->channel.length);
            channel_fill(&line->channel);
            waiting |= line->channel.fd >= 0;
        }
    }
}
