#include "stress/cluster/broadcast.h"

#include <stdlib.h>
#include <string.h>

#include "stress/cluster/contact.h"
#include "stress/cluster/wire.h"
#include "stress/cluster/wire_follow_ups.h"

/* About this much is written at once, so little more can be queued for a member. */
#define CHUNK_BYTES 16384U
/* Only the ranks that may come to lead are sent the evidence. */
#define SUCCESSORS 8U
#define EVIDENCE_REFRESH_NS (30 * NS_PER_S)

void broadcast_free(struct broadcast *broadcast)
{
    free(broadcast->subnets.bytes);
    free(broadcast->evidence.bytes);
    free(broadcast->findings.bytes);
    free(broadcast->result.bytes);
    free(broadcast->short_command.bytes);
    free(broadcast->full_command.bytes);
    free(broadcast->losses.bytes);
}

static void append(struct frames *frames, struct cluster_state *cluster,
                   struct json_object *message)
{
    uint8_t frame[CHANNEL_MAX_FRAME];
    size_t length = channel_frame(frame, message, false);
    uint8_t *grown = length ? realloc(frames->bytes, frames->length + length) : NULL;
    if (!grown) {
        verdict_fail(&cluster->verdict, "%s could not encode a message for the other ranks",
                     cluster->hosts.names[cluster->rank]);
        return;
    }
    memcpy(grown + frames->length, frame, length);
    frames->bytes = grown;
    frames->length += length;
}

static void replace(struct frames *frames, struct cluster_state *cluster,
                    struct json_object *message)
{
    frames->length = 0;
    append(frames, cluster, message);
}

static void encode_subnets(struct broadcast *broadcast, struct cluster_state *cluster)
{
    for (size_t subnet = 0; subnet < cluster->subnet_count; subnet++)
        for (size_t first = 0; first < cluster->hosts.count; first += WIRE_ADDRESSES_AT_ONCE)
            append(&broadcast->subnets, cluster, wire_subnet(cluster, subnet, first));
}

/* A fault that goes on changes an observation in every round, which need not be sent so often. */
static void encode_evidence(struct broadcast *broadcast, struct cluster_state *cluster)
{
    const struct observations *evidence = &cluster->evidence;
    struct json_object *message;
    if (evidence->count == broadcast->evidence_count &&
        cluster->command.elapsed_ns - broadcast->evidence_elapsed_ns < EVIDENCE_REFRESH_NS)
        return;
    for (size_t next = 0; (message = wire_evidence(cluster, broadcast->evidence_revision, &next));)
        append(&broadcast->evidence, cluster, message);
    broadcast->evidence_revision = evidence->revision;
    broadcast->evidence_count = evidence->count;
    broadcast->evidence_elapsed_ns = cluster->command.elapsed_ns;
}

void broadcast_update(struct broadcast *broadcast, struct cluster_state *cluster)
{
    const struct command *command = &cluster->command;
    bool states_changed = strcmp(command->rank_states, broadcast->command.rank_states) != 0;
    if (!states_changed && command_serial(command) == command_serial(&broadcast->command) &&
        command->stopping == broadcast->command.stopping &&
        command->follow_up.revision == broadcast->command.follow_up.revision)
        return;
    if (!broadcast->command_version)
        encode_subnets(broadcast, cluster);
    encode_evidence(broadcast, cluster);
    broadcast->command = *command;
    broadcast->command_version++;
    replace(&broadcast->full_command, cluster, wire_command(command));
    replace(&broadcast->short_command, cluster, wire_short_command(command));
    if (states_changed) {
        broadcast->states_version++;
        replace(&broadcast->losses, cluster, wire_losses(cluster));
    }
}

void broadcast_result(struct broadcast *broadcast, struct cluster_state *cluster)
{
    for (size_t i = 0; i < cluster->findings.count && i < WIRE_MAX_FINDINGS; i++)
        append(&broadcast->findings, cluster, wire_finding(cluster, i));
    for (uint32_t i = 0; i < cluster->verdict.count; i++)
        append(&broadcast->result, cluster, wire_reason(&cluster->verdict, i));
    append(&broadcast->result, cluster, wire_verdict(cluster));
}

/* Returns whether all the frames have been written. */
static bool send_frames(struct channel *channel, const struct frames *frames, size_t *sent)
{
    while (*sent < frames->length && channel_flush(channel)) {
        size_t length = 0;
        while (length < CHUNK_BYTES && *sent + length < frames->length)
            length += channel_frame_length(frames->bytes + *sent + length);
        channel_write(channel, frames->bytes + *sent, length);
        *sent += length;
    }
    return *sent == frames->length;
}

/* A rank of the first release knows only the full command. */
static void send_command(const struct broadcast *broadcast, bool is_first_release,
                         struct channel *channel, struct broadcast_position *position)
{
    bool has_states = position->states_version == broadcast->states_version;
    const struct frames *command =
        has_states && !is_first_release ? &broadcast->short_command : &broadcast->full_command;
    if (!has_states && !is_first_release)
        channel_write(channel, broadcast->losses.bytes, broadcast->losses.length);
    channel_write(channel, command->bytes, command->length);
    position->command_version = broadcast->command_version;
    position->states_version = broadcast->states_version;
}

static bool is_successor(const struct cluster_state *cluster, size_t rank)
{
    size_t before = 0;
    for (size_t other = cluster->rank + 1; other < rank && before < SUCCESSORS; other++)
        before += cluster_is_alive(cluster, other);
    return before < SUCCESSORS;
}

void broadcast_send(const struct broadcast *broadcast, const struct cluster_state *cluster,
                    size_t rank, struct channel *channel, struct broadcast_position *position,
                    int64_t now_ns)
{
    if (!channel_flush(channel))
        return;
    if (now_ns >= position->heartbeat_due_ns) {
        channel_send(channel, wire_heartbeat(cluster, now_ns));
        position->heartbeat_due_ns = now_ns + CONTACT_HEARTBEAT_NS;
    }
    if (!broadcast->command_version)
        return;
    bool is_first_release = !cluster->nodes[rank].instance;
    if (!position->has_subnets &&
        !send_frames(channel, &broadcast->subnets, &position->subnets_sent))
        return;
    if (!is_first_release && is_successor(cluster, rank) &&
        !send_frames(channel, &broadcast->evidence, &position->evidence_sent))
        return;
    if (position->command_version != broadcast->command_version)
        send_command(broadcast, is_first_release, channel, position);
    if (is_first_release || send_frames(channel, &broadcast->findings, &position->findings_sent))
        send_frames(channel, &broadcast->result, &position->result_sent);
}
