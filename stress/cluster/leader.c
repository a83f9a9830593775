#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/number.h"
#include "common/output/jsonl.h"
#include "stress/cluster/group.h"
#include "stress/plan/address.h"

#define JOIN_MESSAGE_TIMEOUT_NS (10 * NS_PER_S)
#define CROWDED_TIMEOUT_NS NS_PER_S /* while another caller waits for its seat */
#define VERDICT_DELIVERY_NS (10 * NS_PER_S)

bool members_open(struct members *members, const struct cluster_state *cluster, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    struct urds_addr address =
        address_with_port(&cluster->nodes[cluster->rank].address, cluster->options->plan.port);
    *members = (struct members){.lines = calloc(cluster->hosts.count, sizeof(void *)),
                                .listener = -ENOMEM,
                                .joined_ns = clock_now_ns()};
    if (members->lines)
        members->listener = channel_listen(&address);
    if (members->listener < 0)
        verdict_fail(why, "%s cannot listen on %s: %s%s", cluster->hosts.names[cluster->rank],
                     urds_addr_text(&address, text), strerror(-members->listener),
                     members->listener == -EADDRINUSE
                         ? "; start one process a node (srun --ntasks-per-node=1, mpirun -N 1), or "
                           "choose another -p"
                         : "");
    return members->listener >= 0;
}

/* final_message may be NULL. */
static void hang_up(struct line **line, struct json_object *final_message)
{
    if (final_message)
        line_send(*line, final_message);
    if (*line)
        line_close(*line);
    free(*line);
    *line = NULL;
}

void members_close(struct members *members, const struct cluster_state *cluster)
{
    if (!members->lines)
        return;
    for (size_t i = 0; i < MAX_PENDING; i++)
        hang_up(&members->pending[i], NULL);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        hang_up(&members->lines[rank], NULL);
    free(members->lines);
    if (members->listener >= 0)
        close(members->listener);
}

/* MAX_PENDING if all are taken by callers that have only just come. */
static size_t free_slot(const struct members *members, int64_t now_ns)
{
    size_t found = MAX_PENDING;
    for (size_t i = 0; i < MAX_PENDING; i++) {
        if (!members->pending[i])
            return i;
        if (now_ns - members->pending[i]->heard_ns > CROWDED_TIMEOUT_NS)
            found = i;
    }
    return found;
}

void members_poll_fds(const struct members *members, const struct cluster_state *cluster,
                      struct pollfd *fds)
{
    bool room = free_slot(members, clock_now_ns()) < MAX_PENDING;
    *fds++ = (struct pollfd){.fd = room ? members->listener : -1, .events = POLLIN};
    for (size_t i = 0; i < MAX_PENDING; i++)
        *fds++ = line_poll_fd(members->pending[i]);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        *fds++ = line_poll_fd(members->lines[rank]);
}

static void accept_pending(struct members *members, int64_t now_ns)
{
    for (size_t slot; (slot = free_slot(members, now_ns)) < MAX_PENDING;) {
        struct line *line = calloc(1, sizeof(*line));
        if (!line || !channel_accept(&line->channel, members->listener)) {
            free(line);
            return;
        }
        line->heard_ns = now_ns;
        hang_up(&members->pending[slot], NULL);
        members->pending[slot] = line;
    }
}

static bool may_join(const struct members *members, const struct cluster_state *cluster,
                     size_t rank, const struct line *connection, struct verdict *why)
{
    char text[URDS_ADDR_TEXT];
    const struct urds_addr *holder = &cluster->nodes[rank].address;
    if (rank <= cluster->rank)
        verdict_fail(why, "it dialled %s, which is no lower rank: check the names in the list",
                     cluster->hosts.names[cluster->rank]);
    else if (cluster->command.rank_states[rank] == RANK_MISSING)
        verdict_fail(why, "the run began without it: raise --join-timeout");
    else if (!cluster_is_alive(cluster, rank))
        verdict_fail(why, "the others have given it up for dead");
    else if (members->lines[rank] && !address_same_host(holder, &connection->channel.peer))
        verdict_fail(why, "%s has joined with the same rank", urds_addr_host(holder, text));
    return verdict_passed(why);
}

static void admit(struct members *members, struct cluster_state *cluster, struct line **connection,
                  struct json_object *message, int64_t now_ns)
{
    struct verdict why = {0};
    size_t rank = NO_INDEX;
    if (!wire_read_join(cluster, message, &rank, &why) ||
        !may_join(members, cluster, rank, *connection, &why) ||
        !wire_admit(cluster, rank, message, &why)) {
        if (rank != NO_INDEX && !cluster->command.step && !members->lines[rank] &&
            rank != cluster->rank)
            snprintf(cluster->nodes[rank].failure, NODE_FAILURE_TEXT, "%.*s", NODE_FAILURE_TEXT - 1,
                     why.reasons[0]);
        hang_up(connection, wire_refusal(why.reasons[0]));
        return;
    }
    struct cluster_node *node = &cluster->nodes[rank];
    node->address = address_with_port(&(*connection)->channel.peer, 0);
    node->failure[0] = '\0';
    hang_up(&members->lines[rank], NULL);
    members->lines[rank] = *connection;
    members->joined_ns = now_ns;
    *connection = NULL;
}

static void read_pending(struct members *members, struct cluster_state *cluster,
                         struct line **connection, bool busy, int64_t now_ns)
{
    channel_fill(&(*connection)->channel);
    struct json_object *message = line_take(*connection, now_ns);
    if (message && busy)
        hang_up(connection, jsonl_line("busy"));
    else if (message)
        admit(members, cluster, connection, message, now_ns);
    else if ((*connection)->channel.fd < 0 ||
             now_ns - (*connection)->heard_ns > JOIN_MESSAGE_TIMEOUT_NS)
        hang_up(connection, NULL);
    json_object_put(message);
}

/* Before the run, a rank that leaves may have found a lower leader, or may come again. */
static void lose_member(struct members *members, struct cluster_state *cluster, size_t rank,
                        const char *how)
{
    if (cluster->command.step)
        cluster_lose_contact(cluster, rank, members->lines[rank]->heard_ns, how);
    else
        hang_up(&members->lines[rank], NULL);
}

static void read_member(struct members *members, struct cluster_state *cluster, size_t rank,
                        bool readable, int64_t now_ns)
{
    struct line *line = members->lines[rank];
    int64_t limit_ns = group_silence_limit_ns(cluster);
    struct verdict why;
    why.count = why.omitted = 0;
    if (readable || now_ns - line->heard_ns > limit_ns)
        channel_fill(&line->channel);
    for (struct json_object *message; !why.count && (message = line_take(line, now_ns));) {
        wire_read_member(cluster, rank, message, &why);
        json_object_put(message);
    }
    if (why.count)
        lose_member(members, cluster, rank, why.reasons[0]);
    else if (line->channel.fd < 0)
        lose_member(members, cluster, rank, channel_error_text(&line->channel));
    else if (now_ns - line->heard_ns > limit_ns)
        lose_member(members, cluster, rank, "no answer");
}

void members_receive(struct members *members, struct cluster_state *cluster,
                     const struct pollfd *fds, bool busy, int64_t now_ns)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        struct line **line = &members->lines[rank];
        if (*line && busy)
            hang_up(line, jsonl_line("busy"));
        if (*line)
            read_member(members, cluster, rank, fds[1 + MAX_PENDING + rank].revents, now_ns);
        if (*line && !cluster_is_alive(cluster, rank))
            hang_up(line, wire_refusal("the others have given it up for dead"));
    }
    if (fds[0].revents)
        accept_pending(members, now_ns);
    for (size_t i = 0; i < MAX_PENDING; i++)
        if (members->pending[i])
            read_pending(members, cluster, &members->pending[i], busy, now_ns);
    if (busy)
        members->joined_ns = now_ns;
}

static bool is_absent(const struct members *members, const struct cluster_state *cluster,
                      size_t rank)
{
    return rank != cluster->rank && cluster_is_alive(cluster, rank) && !members->lines[rank];
}

bool members_are_complete(const struct members *members, const struct cluster_state *cluster)
{
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (is_absent(members, cluster, rank) &&
            (cluster->command.step || !cluster->nodes[rank].failure[0]))
            return false;
    return true;
}

void members_give_up_on_absent(struct members *members, struct cluster_state *cluster)
{
    char waited[NUMBER_TEXT];
    number_duration_text(clock_now_ns() - members->joined_ns, waited);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        if (!is_absent(members, cluster, rank))
            continue;
        if (cluster->command.step)
            cluster_lose(cluster, rank, RANK_DIED, "it did not turn to %s once the leader was lost",
                         cluster->hosts.names[cluster->rank]);
        else
            cluster_lose(
                cluster, rank, RANK_MISSING,
                "it was awaited for %s (--join-timeout); check that the command runs there, and "
                "that TCP port %u is open between the nodes",
                waited, (unsigned)cluster->options->plan.port);
    }
}

static void broadcast(struct members *members, const struct cluster_state *cluster,
                      struct json_object *message)
{
    uint8_t frame[CHANNEL_MAX_FRAME];
    size_t length = channel_frame(frame, message, false);
    for (size_t rank = 0; rank < cluster->hosts.count; rank++)
        if (members->lines[rank])
            line_write(members->lines[rank], frame, length);
}

void members_send_subnets(struct members *members, const struct cluster_state *cluster)
{
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        for (size_t first = 0; first < cluster->hosts.count; first += WIRE_ADDRESSES_AT_ONCE)
            broadcast(members, cluster, wire_subnet(cluster, subnet, first));
}

void members_send(struct members *members, const struct cluster_state *cluster, bool leading,
                  int64_t now_ns)
{
    const struct command *command = &cluster->command;
    if (leading && (command_serial(command) != command_serial(&members->sent) ||
                    command->stopping != members->sent.stopping ||
                    strcmp(command->rank_states, members->sent.rank_states) != 0)) {
        members->sent = *command;
        broadcast(members, cluster, wire_command(command));
    }
    for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
        struct line *line = members->lines[rank];
        if (line && (!line->sent_ns || now_ns - line->sent_ns >= HEARTBEAT_NS))
            line_send(line, jsonl_line("alive"));
        if (line)
            line_flush(line);
    }
}

/* The member hangs up first: closing on its unread heartbeats would reset the connection. */
void members_send_verdict(struct members *members, const struct cluster_state *cluster)
{
    int64_t until_ns = clock_now_ns() + VERDICT_DELIVERY_NS;
    for (uint32_t i = 0; i < cluster->verdict.count; i++)
        broadcast(members, cluster, wire_reason(cluster->verdict.reasons[i]));
    broadcast(members, cluster, wire_verdict(cluster));
    for (bool waiting = true; waiting && clock_now_ns() < until_ns; usleep(2000)) {
        waiting = false;
        for (size_t rank = 0; rank < cluster->hosts.count; rank++) {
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
