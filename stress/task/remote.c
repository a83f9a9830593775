#include "stress/task/remote.h"

#include <stdlib.h>

#include "stress/task/payload.h"

static uint64_t payload_key(uint64_t run_id, const struct header_template *template)
{
    uint64_t key = run_id;
    for (size_t at = 0; at < sizeof(template->bytes); at += 8)
        key = seed_mix(key, bytes_get(template->bytes + at, 8));
    return key;
}

static bool remote_init(struct remote *remote, const struct remote_spec *spec,
                        const struct plan *plan, const struct urds_addr *local)
{
    remote->spec = *spec;
    remote->may_request = spec->requested;
    remote->next_sequence = remote->sequences.next = first_sequence(plan);
    header_template_init(&remote->send_template, local, &spec->addr, plan);
    header_template_init(&remote->receive_template, &spec->addr, local, plan);
    remote->send_key = payload_key(plan->run_id, &remote->send_template);
    remote->receive_key = payload_key(plan->run_id, &remote->receive_template);
    remote->sent_ns = calloc(plan->depth, sizeof(*remote->sent_ns));
    remote->owed_slots = calloc(plan->depth, sizeof(*remote->owed_slots));
    return remote->sent_ns && remote->owed_slots;
}

static struct remote **new_buckets(size_t count)
{
    return calloc(count, sizeof(void *));
}

bool remote_table_init(struct remote_table *table, const struct task_setup *setup,
                       const struct urds_addr *local)
{
    unsigned index = (unsigned)(local->port - setup->endpoint.local.port);
    size_t buckets = 2;
    while (buckets < 2 * setup->remote_count)
        buckets *= 2;
    *table = (struct remote_table){.all = calloc(setup->remote_count, sizeof(struct remote)),
                                   .count = setup->remote_count,
                                   .index = new_buckets(buckets),
                                   .mask = buckets - 1};
    if (!table->all || !table->index)
        return false;
    for (size_t i = 0; i < table->count; i++) {
        struct remote_spec spec = setup->remotes[i];
        if (setup->plan->paired)
            spec.addr = address_with_port(&spec.addr, spec.addr.port + index);
        if (!remote_init(&table->all[i], &spec, setup->plan, local))
            return false;
        *remote_bucket(table, &spec.addr) = &table->all[i];
    }
    return true;
}

bool remote_queue_init(struct remote_queue *queue, const struct remote_table *table, uint8_t bit)
{
    *queue = (struct remote_queue){
        .ring = new_buckets(table->mask + 1), .mask = table->mask, .bit = bit};
    return queue->ring != NULL;
}
