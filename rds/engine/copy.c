#include "rds/engine/copy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "rds/engine/schedule.h"

/* What remains to be sent for one of the peer's transfers: a READ's data, and then its status. */
struct answer {
    uint64_t address;
    uint32_t key, left;
    bool refused;
};

/* This is allocated at the peer's first transfer, and freed with the link. */
struct answers {
    struct answer ring[TRANSFER_WINDOW];
    uint32_t first, count;
    bool write_refused; /* part of the current WRITE has been refused */
};

static bool add_frame(struct peer *peer, struct extension extension, uint32_t left,
                      const void *data, uint32_t length)
{
    struct wire_header header = {.length = htobe32(left)};

    extension_write(&header, extension);
    stamp_header(peer, &header);
    if (peer->transport->ops->batch_add(peer->link, &header, HEADER_SIZE, data, length))
        return false;
    note_header_sent(peer);
    return true;
}

/* ---- The initiator of a transfer ---- */

static bool add_write(struct peer *peer, struct transfer *transfer)
{
    while (transfer->done < transfer->length) {
        const struct sge *sge = &transfer->sges[transfer->sges_done];
        uint32_t length = min_u32(sge->length - transfer->sge_offset, FRAME_PAYLOAD);
        const struct extension part = {.kind = EXTENSION_WRITE,
                                       .key = transfer->key,
                                       .address = transfer->address + transfer->done};

        if (!add_frame(peer, part, transfer->length - transfer->done,
                       sge->data + transfer->sge_offset, length))
            return false;
        transfer_advance(transfer, sge, length);
    }
    return true;
}

int copy_post(struct peer *peer, struct transfer *transfer)
{
    const struct extension read = {
        .kind = EXTENSION_READ, .key = transfer->key, .address = transfer->address};
    bool whole = transfer->writes ? add_write(peer, transfer)
                                  : add_frame(peer, read, transfer->length, NULL, 0);

    peer->transport->ops->batch_send(peer->link);
    return whole ? 0 : -EAGAIN;
}

static const char *take_data(struct transfer *transfer, const uint8_t *data, uint32_t length)
{
    if (transfer->writes || length > transfer->length - transfer->done)
        return "the peer sent data that no READ had asked for";
    while (length) {
        const struct sge *sge = &transfer->sges[transfer->sges_done];
        uint32_t part = min_u32(sge->length - transfer->sge_offset, length);

        memcpy(sge->data + transfer->sge_offset, data, part);
        transfer_advance(transfer, sge, part);
        data += part;
        length -= part;
    }
    return NULL;
}

static const char *take_answer(struct peer *peer, enum extension_kind kind, const uint8_t *data,
                               uint32_t length)
{
    if (!peer->requests || !peer->requests->posted)
        return "the peer answered a transfer that was never asked for";

    struct transfer *transfer = &request_oldest_transfer(peer->requests)->transfer;

    if (kind == EXTENSION_DATA)
        return take_data(transfer, data, length);
    if (length || (kind == EXTENSION_DONE && transfer->done != transfer->length))
        return "the peer ended a transfer with the wrong amount of data";
    transfer_ended(peer->link, kind == EXTENSION_DONE ? URDS_STATUS_DONE : URDS_STATUS_REFUSED);
    return NULL;
}

/* ---- The owner of the region ---- */

static const char *queue_answer(struct peer *peer, struct answer answer)
{
    struct answers *answers = peer->answers;

    if (answers->count == TRANSFER_WINDOW)
        return "the peer began more transfers at once than the protocol allows";
    answers->ring[(answers->first + answers->count++) % TRANSFER_WINDOW] = answer;
    transmit_soon(peer);
    return NULL;
}

/* Each frame of a WRITE gives the whole remaining length, so a WRITE that would run past the end of
 * the region changes nothing. */
static const char *take_write(struct peer *peer, struct extension part, uint32_t left,
                              const uint8_t *data, uint32_t length)
{
    struct answers *answers = peer->answers;
    uint8_t *place = region_resolve(peer->engine, part.key, part.address, left, URDS_REGION_WRITE);
    bool refused = !place || answers->write_refused;

    if (!length || length > left)
        return "a part of a WRITE had the wrong length";
    if (!refused)
        memcpy(place, data, length);
    answers->write_refused = refused && length < left;
    return length < left ? NULL : queue_answer(peer, (struct answer){.refused = refused});
}

static const char *take_request(struct peer *peer, struct extension extension, uint32_t left,
                                const uint8_t *data, uint32_t length)
{
    if (!peer->answers)
        peer->answers = calloc(1, sizeof(*peer->answers));
    if (!peer->answers) {
        link_failed(peer->link, URDS_REASON_RESOURCES, "no memory to answer a transfer");
        return "the peer's transfer could not be answered";
    }
    if (extension.kind == EXTENSION_WRITE)
        return take_write(peer, extension, left, data, length);
    if (length || !left)
        return "a READ had the wrong length";
    return queue_answer(
        peer, (struct answer){.address = extension.address, .key = extension.key, .left = left});
}

/* The key is looked up for each frame, since the region may be released between two frames. */
static bool add_answer(struct peer *peer, struct answer *answer)
{
    while (answer->left && !answer->refused) {
        uint32_t length = min_u32(answer->left, FRAME_PAYLOAD);
        const uint8_t *data = region_resolve(peer->engine, answer->key, answer->address,
                                             answer->left, URDS_REGION_READ);

        answer->refused = !data;
        if (data && !add_frame(peer, (struct extension){.kind = EXTENSION_DATA}, 0, data, length))
            return false;
        answer->address += length;
        answer->left -= length;
    }

    const struct extension verdict = {.kind = answer->refused ? EXTENSION_REFUSED : EXTENSION_DONE};

    return add_frame(peer, verdict, 0, NULL, 0);
}

bool copy_answer(struct peer *peer)
{
    struct answers *answers = peer->answers;

    if (!answers || !answers->count)
        return true;
    while (answers->count && add_answer(peer, &answers->ring[answers->first])) {
        answers->first = (answers->first + 1) % TRANSFER_WINDOW;
        answers->count--;
    }
    peer->transport->ops->batch_send(peer->link);
    return !answers->count;
}

const char *copy_receive_frame(struct peer *peer, const struct wire_header *header,
                               const uint8_t *data, uint32_t length)
{
    struct extension extension = extension_read(header);

    if (peer->transport->ops->memory)
        return "the peer sent a transfer in frames over RDMA";
    peer->received_at = peer->engine->now; /* the link is not idle */
    switch (extension.kind) {
    case EXTENSION_WRITE:
    case EXTENSION_READ:
        return take_request(peer, extension, be32toh(header->length), data, length);
    case EXTENSION_DATA:
    case EXTENSION_DONE:
    case EXTENSION_REFUSED:
        return take_answer(peer, extension.kind, data, length);
    default:
        return "a control frame had an unknown extension";
    }
}

enum urds_status copy_locally(const struct engine *engine, const struct transfer *transfer)
{
    uint8_t *place = region_resolve(engine, transfer->key, transfer->address, transfer->length,
                                    transfer->writes ? URDS_REGION_WRITE : URDS_REGION_READ);

    if (!place)
        return URDS_STATUS_REFUSED;
    for (uint32_t i = 0; i < transfer->sge_count; i++) {
        const struct sge *sge = &transfer->sges[i];

        if (transfer->writes)
            memmove(place, sge->data, sge->length);
        else
            memmove(sge->data, place, sge->length);
        place += sge->length;
    }
    return URDS_STATUS_DONE;
}
