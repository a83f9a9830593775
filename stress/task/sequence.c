#include "stress/task/sequence.h"

#include <stdlib.h>
#include <string.h>

static void remove_gap(struct sequence_tracker *sequences, unsigned index)
{
    sequences->gap_count--;
    memmove(&sequences->gaps[index], &sequences->gaps[index + 1],
            (sequences->gap_count - index) * sizeof(struct gap));
}

static void add_gap(struct sequence_tracker *sequences, uint64_t first, uint64_t end)
{
    if (!sequences->gaps)
        sequences->gaps = calloc(SEQUENCE_MAX_GAPS, sizeof(struct gap));
    if (first == end || !sequences->gaps)
        return;
    if (sequences->gap_count == SEQUENCE_MAX_GAPS)
        remove_gap(sequences, 0);
    sequences->gaps[sequences->gap_count++] = (struct gap){first, end};
}

void sequence_expect(struct sequence_tracker *sequences, uint64_t end)
{
    if ((int64_t)(end - sequences->next) <= 0)
        return;
    add_gap(sequences, sequences->next, end);
    sequences->missing += end - sequences->next;
    sequences->next = end;
}

enum arrival sequence_record(struct sequence_tracker *sequences, uint64_t sequence)
{
    sequence_expect(sequences, sequence);
    if (sequence == sequences->next) {
        sequences->next++;
        return ARRIVAL_NEW;
    }
    for (unsigned i = 0; i < sequences->gap_count; i++) {
        struct gap gap = sequences->gaps[i];
        if (sequence < gap.first || sequence >= gap.end)
            continue;
        remove_gap(sequences, i);
        add_gap(sequences, gap.first, sequence);
        add_gap(sequences, sequence + 1, gap.end);
        sequences->missing--;
        return ARRIVAL_LATE;
    }
    return ARRIVAL_DUPLICATE;
}

void sequence_free(struct sequence_tracker *sequences)
{
    free(sequences->gaps);
}
