#include "stress/task/remote.h"

#include <stdlib.h>

#include "stress/task/pattern.h"

static uint64_t payload_key(uint64_t run_id, const struct header_form *form)
{
    uint64_t key = run_id;
    for (size_t at = 0; at < sizeof(form->bytes); at += 8)
        key = pattern_seed(key, bytes_get(form->bytes + at, 8));
    return key;
}

static bool remote_init(struct remote *remote, const struct remote_spec *spec,
                        const struct plan *plan, const struct urds_addr *local)
{
    remote->spec = *spec;
    remote->asking = spec->requested;
    remote->next_sequence = remote->ledger.next = first_sequence(plan);
    header_form_init(&remote->send_form, local, &spec->addr, plan);
    header_form_init(&remote->receive_form, &spec->addr, local, plan);
    remote->send_key = payload_key(plan->run_id, &remote->send_form);
    remote->receive_key = payload_key(plan->run_id, &remote->receive_form);
    remote->sent_ns = calloc(plan->depth, sizeof(*remote->sent_ns));
    remote->owed_slots = calloc(plan->depth, sizeof(*remote->owed_slots));
    return remote->sent_ns && remote->owed_slots;
}

static struct remote **new_places(size_t count)
{
    return calloc(count, sizeof(void *));
}

bool remote_table_init(struct remote_table *table, const struct task_setup *setup,
                       const struct urds_addr *local)
{
    size_t places = 2;
    while (places < 2 * setup->remote_count)
        places *= 2;
    *table = (struct remote_table){.all = calloc(setup->remote_count, sizeof(struct remote)),
                                   .count = setup->remote_count,
                                   .index = new_places(places),
                                   .mask = places - 1};
    if (!table->all || !table->index)
        return false;
    for (size_t i = 0; i < table->count; i++) {
        if (!remote_init(&table->all[i], &setup->remotes[i], setup->plan, local))
            return false;
        *remote_place(table, &setup->remotes[i].addr) = &table->all[i];
    }
    return true;
}

bool remote_queue_init(struct remote_queue *queue, const struct remote_table *table, uint8_t bit)
{
    *queue =
        (struct remote_queue){.ring = new_places(table->mask + 1), .mask = table->mask, .bit = bit};
    return queue->ring != NULL;
}
