#include "rds/state/contents.h"

#include <string.h>

#include "rds/base/util.h"

void contents_init(struct contents *contents)
{
    *contents = (struct contents){
        .links = ARRAY_OF(struct urds_link_info),
        .messages = ARRAY_OF(struct urds_queued_message),
        .pairs = ARRAY_OF(struct urds_pair_view),
        .history = ARRAY_OF(struct urds_history_view),
        .folded = ARRAY_OF(uint64_t),
    };
}

void contents_free(struct contents *contents)
{
    array_free(&contents->links);
    array_free(&contents->messages);
    array_free(&contents->pairs);
    array_free(&contents->history);
    array_free(&contents->folded);
}

int id_order(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

int pair_order(const void *a, const void *b)
{
    const struct urds_pair_view *x = a, *y = b;

    return memcmp(&x->local, &y->local, sizeof(x->local))
               ?: memcmp(&x->peer, &y->peer, sizeof(x->peer))
               ?: ORDER(x->scope_id, y->scope_id)
               ?: ORDER(x->tos, y->tos)
               ?: ORDER(x->transport, y->transport);
}

static int history_order(const void *a, const void *b)
{
    const struct urds_history_view *x = a, *y = b;

    return ORDER(x->event.time_ns, y->event.time_ns)
               ?: ORDER(x->kind, y->kind) ?: ORDER(x->event.type, y->event.type);
}

/* The sum saturates, so that no file can make a total wrap around. */
static void add(uint64_t *sum, uint64_t more)
{
    *sum += min_u64(more, UINT64_MAX - *sum);
}

static void keep_latest(uint64_t *time, uint64_t other)
{
    if (other > *time)
        *time = other;
}

void pair_add(struct urds_pair_view *sum, const struct urds_pair_view *more)
{
    if (more->reason != URDS_REASON_NONE && more->reset_ns >= sum->reset_ns)
        sum->reason = more->reason;
    add(&sum->sent, more->sent);
    add(&sum->sent_bytes, more->sent_bytes);
    add(&sum->received, more->received);
    add(&sum->received_bytes, more->received_bytes);
    add(&sum->attempts, more->attempts);
    add(&sum->resets, more->resets);
    keep_latest(&sum->attempt_ns, more->attempt_ns);
    keep_latest(&sum->connected_ns, more->connected_ns);
    keep_latest(&sum->reset_ns, more->reset_ns);
}

int contents_add(struct contents *sum, const struct contents *file)
{
    for (size_t i = 0; i < COUNT_OF(sum->counters.values); i++)
        add(&sum->counters.values[i], file->counters.values[i]);
    return array_append(&sum->pairs, file->pairs.items, file->pairs.count)
               ?: array_append(&sum->history, file->history.items, file->history.count);
}

void contents_sort(struct contents *sum)
{
    struct urds_pair_view *pairs = sum->pairs.items;
    size_t kept = 0;

    array_sort(&sum->pairs, pair_order);
    for (size_t i = 0; i < sum->pairs.count; i++) {
        if (kept && pair_order(&pairs[kept - 1], &pairs[i]) == 0)
            pair_add(&pairs[kept - 1], &pairs[i]);
        else
            pairs[kept++] = pairs[i];
    }
    sum->pairs.count = kept;
    array_sort(&sum->history, history_order);
}
