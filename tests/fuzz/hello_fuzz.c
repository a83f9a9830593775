/* Any connect data, as a request, an acceptance or a refusal, leaves other links alone. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/support/sim_program.h"

struct step {
    uint8_t notice;
    struct hello_bytes hello;
};

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    for (int kind = HELLO_REQUEST; kind <= HELLO_REFUSE_MALFORMED; kind++) {
        struct hello hello = {.version = WIRE_VERSION,
                              .kind = kind,
                              .source_port = SIM_PORT,
                              .destination_port = SIM_PORT,
                              .attempt = 1,
                              .incarnation = 7};
        struct step step = {.notice = min_u32(kind, HELLO_REFUSE_RACE) - 1,
                            .hello = hello_encode(&hello)};

        emit(&step, sizeof(step));
    }
}

static void send_request(struct sim_node *rogue, struct sim_node *target, const struct step *step)
{
    const struct route route = {.local = rogue->addr, .remote = target->addr};
    struct link *link = rogue->transport.ops->dial(&rogue->transport, NULL, &route, &step->hello);

    sim_step(container_of(link, struct sim_link, link)->other);
    rogue->transport.ops->close(link);
}

static void answer_dial(struct sim_node *rogue, struct sim_node *target, const struct step *step)
{
    sim_send_to(target, rogue, 1);

    struct sim_link *end = sim_end(target, rogue);

    if (end && end->link.peer->state == PEER_DIALING) {
        end->notice = step->notice % 3 == 1 ? SIM_ACCEPT : SIM_REJECT;
        end->hello = step->hello;
        sim_step(end);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sim_net *net = sim_net_of(3);
    struct sim_node *target = &net->nodes[0], *rogue = &net->nodes[1], *bystander = &net->nodes[2];
    struct step step;

    sim_check(sim_link_works(bystander, target), "no link to begin with");
    for (; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
        memcpy(&step, data, sizeof(step));
        (step.notice % 3 ? answer_dial : send_request)(rogue, target, &step);
        sim_service(target);
        sim_check(target->engine.peer_count <= target->engine.config.max_peers, "too many peers");
    }
    sim_kill(rogue, true);
    sim_check(sim_link_works(bystander, target) && !bystander->engine.counters[URDS_CONN_RESET],
              "another peer's link suffered");
    sim_net_free(net);
    return 0;
}
