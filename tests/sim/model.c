#include "tests/sim/model.h"

#include <string.h>

#include "tests/support/sim_net.h"

#define PATTERN_SIZE (1 << 17)
#define PATTERN_STRIDE 61

/* Each message is a different stretch of one noisy pattern. */
static const uint8_t *pattern_of(uint32_t place)
{
    static uint8_t pattern[PATTERN_SIZE];
    static uint32_t noise;

    for (size_t i = noise ? PATTERN_SIZE : 0; i < PATTERN_SIZE; i++) {
        noise = noise * 1664525 + 1013904223;
        pattern[i] = noise >> 24;
    }
    return pattern + place * PATTERN_STRIDE;
}

void model_fill(const struct model *model, uint8_t *payload, uint32_t length)
{
    memcpy(payload, pattern_of(model->count), length);
    memcpy(payload, &model->count, MODEL_SHORTEST);
}

void model_accepted(struct model *model, unsigned from, unsigned to, uint64_t id, uint32_t length)
{
    model->messages[model->count++] = (struct model_message){
        .id = id, .length = length, .life = model->life[from], .from = from, .to = to};
}

static uint32_t place_of(const uint8_t *payload)
{
    uint32_t place;

    memcpy(&place, payload, sizeof(place));
    return place;
}

void model_check_payload(const struct model *model, const uint8_t *payload, size_t length)
{
    sim_check(length >= MODEL_SHORTEST && place_of(payload) < model->count,
              "a message arrived that was never sent");

    uint32_t place = place_of(payload);

    sim_check(length == model->messages[place].length &&
                  !memcmp(payload + MODEL_SHORTEST, pattern_of(place) + MODEL_SHORTEST,
                          length - MODEL_SHORTEST),
              "message %u is corrupt", place);
}

void model_delivered(struct model *model, unsigned from, unsigned to, const uint8_t *payload,
                     size_t length)
{
    model_check_payload(model, payload, length);

    uint32_t place = place_of(payload);
    struct model_message *message = &model->messages[place];

    sim_check(message->from == from && message->to == to, "message %u was misdelivered", place);
    sim_check(!message->delivered, "message %u arrived twice", place);
    sim_check(!message->must_not_arrive, "message %u arrived though reported unsent", place);
    sim_check(place >= model->delivered_to[from][to], "message %u arrived out of order", place);
    message->delivered = true;
    model->delivered_to[from][to] = place + 1;
}

static bool is_open(const struct model *model, const struct model_message *message, unsigned from,
                    unsigned to)
{
    return message->from == from && message->to == to && message->life == model->life[from] &&
           !message->may_be_lost;
}

static void allow_loss(struct model *model, uint32_t place, bool unsent)
{
    sim_check(!unsent || !model->messages[place].delivered,
              "message %u was reported unsent after it had arrived", place);
    model->messages[place].may_be_lost = true;
    model->messages[place].must_not_arrive = unsent;
}

void model_undeliverable(struct model *model, unsigned from, unsigned to,
                         const struct urds_event *event)
{
    uint64_t found = 0;

    sim_check(model->may_give_up, "messages between live endpoints were given up: %s",
              event->detail);
    for (uint32_t i = 0; i < model->count; i++) {
        const struct model_message *message = &model->messages[i];

        if (is_open(model, message, from, to) && message->id >= event->first_id &&
            message->id <= event->last_id)
            allow_loss(model, i, found++ >= event->in_doubt);
    }
    sim_check(found == event->in_doubt + event->unsent, "an event's counts do not match its ids");
}

void model_cancelled(struct model *model, unsigned from, unsigned to, uint64_t count, bool unsent)
{
    for (uint32_t i = model->count; i-- && count;) {
        if (is_open(model, &model->messages[i], from, to)) {
            allow_loss(model, i, unsent);
            count--;
        }
    }
    sim_check(!count, "more messages were cancelled than were queued");
}

void model_died(struct model *model, unsigned node)
{
    for (uint32_t i = 0; i < model->count; i++)
        model->messages[i].may_be_lost |= model->messages[i].from == node;
    model->life[node]++;
    model->may_give_up = true;
}

const struct model_message *model_outstanding(const struct model *model)
{
    for (uint32_t i = 0; i < model->count; i++)
        if (!model->messages[i].delivered && !model->messages[i].may_be_lost)
            return &model->messages[i];
    return NULL;
}
