/* Any RC frames or TCP stream from a kernel cost at most its link, and the endpoint behind the
 * gateway gets only well-formed records. */
#include <errno.h>
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/gateway_rig.h"

#define PORT 5000

/* An input is a byte that picks the transport, then steps. A step's bytes are followed by zeros up
 * to its length, and are one frame or one read from the socket. */
struct step {
    uint8_t length[2];
    uint8_t bytes[HEADER_SIZE];
};

static struct step make_step(struct gw_header header, size_t payload)
{
    struct step step = {{(HEADER_SIZE + payload) >> 8, (HEADER_SIZE + payload) & 0xff}, {0}};

    gw_header_encode(&header, step.bytes);
    step.bytes[30] = step.bytes[31] = 0; /* no checksum, so that a mutation gets past it */
    return step;
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const struct gw_header map = {.flags = GW_FLAG_MAP, .length = GW_MAP_SIZE};
    struct {
        uint8_t is_stream;
        struct step steps[7];
    } seed = {0,
              {make_step((struct gw_header){1, 0, 5, 6, 9, 2, PORT, 0, WIRE_ACK_REQUIRED}, 9),
               make_step((struct gw_header){.sequence = 2, .source_port = 1, .paths = 8}, 0),
               make_step((struct gw_header){.sequence = 3, .destination_port = PORT}, 0),
               make_step((struct gw_header){1, 0, 0, 0, 0, 2, PORT, 0, WIRE_RETRANSMITTED}, 0),
               make_step((struct gw_header){.ack = UINT64_MAX}, 0),
               make_step(map, GW_FRAGMENT_SIZE), make_step(map, GW_FRAGMENT_SIZE)}};

    for (; seed.is_stream < 2; seed.is_stream++)
        emit(&seed, sizeof(seed));
}

static void feed(struct gateway_rig *rig, const struct step *step)
{
    size_t length = (step->length[0] << 8 | step->length[1]) % (GW_FRAME_MAX + 1);
    uint8_t *bytes = calloc(1, length ? length : 1);

    memcpy(bytes, step->bytes, min_u64(length, sizeof(step->bytes)));
    if (!rig->transport.is_stream)
        gw_receive_frame(rig->connection, bytes, length);
    for (size_t at = 0; rig->transport.is_stream && at < length && gw_can_receive(rig->connection);)
        at += gw_receive_stream(rig->connection, bytes + at, length - at);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct gateway_rig rig;
    struct rig_client client;
    int result;

    gateway_rig_open(&rig, size && data[0] & 1);
    rig_client_attach(&client, &rig, PORT, 100);
    rig_client_send(&client, &rig, GW_PING_PORT, (struct relay_envelope){0});
    rig_client_send(&client, &rig, 2, (struct relay_envelope){.length = 5000});
    for (size_t at = 1; at + sizeof(struct step) <= size; at += sizeof(struct step)) {
        if (!rig.connection->link || rig.connection->link->failure.reason)
            gateway_rig_connect(&rig, 0);
        feed(&rig, (const struct step *)(data + at));
        gateway_rig_take(&rig, &(struct gw_header){0});
    }
    while ((result = rig_client_receive(&client, &rig)) >= 0)
        continue;
    if (result != -EAGAIN || !gw_client_find(&rig.gateway, &rig.route.local, PORT))
        abort();
    rig_client_detach(&client, &rig);
    gateway_rig_close(&rig);
    return 0;
}
