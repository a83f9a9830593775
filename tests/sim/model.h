/* A model of the delivery guarantee, which tracks every message in a schedule. It knows nothing of
 * the engine. */
#pragma once

#include <stdbool.h>
#include <urds.h>

#define MODEL_NODES 4
#define MODEL_MESSAGES 1024
#define MODEL_SHORTEST 4 /* a payload begins with its index in `messages` */

struct model_message {
    uint64_t id;
    uint32_t length, life; /* how often its sender had restarted */
    uint8_t from, to;
    bool delivered;
    bool may_be_lost;     /* the sender was told that it may not arrive, or cancelled it, or died */
    bool must_not_arrive; /* the sender was told that it will not arrive */
};

struct model {
    struct model_message messages[MODEL_MESSAGES];
    uint32_t count;
    uint32_t life[MODEL_NODES];
    /* One more than the index of the last message delivered, for each sender and receiver. */
    uint32_t delivered_to[MODEL_NODES][MODEL_NODES];
    bool may_give_up; /* somebody has restarted, or has been unreachable for too long */
};

/* The payload of the next message to be accepted. */
void model_fill(const struct model *model, uint8_t *payload, uint32_t length);
void model_accepted(struct model *model, unsigned from, unsigned to, uint64_t id, uint32_t length);
void model_check_payload(const struct model *model, const uint8_t *payload, size_t length);
void model_delivered(struct model *model, unsigned from, unsigned to, const uint8_t *payload,
                     size_t length);
void model_undeliverable(struct model *model, unsigned from, unsigned to,
                         const struct urds_event *event);
void model_cancelled(struct model *model, unsigned from, unsigned to, uint64_t count, bool unsent);
void model_died(struct model *model, unsigned node);
/* Returns a message that has been neither delivered nor reported, or NULL. */
const struct model_message *model_outstanding(const struct model *model);
