#include "stress/task/sequence.h"

#include <stdlib.h>
#include <string.h>

static void remove_gap(struct ledger *ledger, unsigned index)
{
    ledger->gap_count--;
    memmove(&ledger->gaps[index], &ledger->gaps[index + 1],
            (ledger->gap_count - index) * sizeof(struct gap));
}

static void add_gap(struct ledger *ledger, uint64_t first, uint64_t end)
{
    if (!ledger->gaps)
        ledger->gaps = calloc(LEDGER_MAX_GAPS, sizeof(struct gap));
    if (first == end || !ledger->gaps)
        return;
    if (ledger->gap_count == LEDGER_MAX_GAPS)
        remove_gap(ledger, 0);
    ledger->gaps[ledger->gap_count++] = (struct gap){first, end};
}

void ledger_expect(struct ledger *ledger, uint64_t end)
{
    if ((int64_t)(end - ledger->next) <= 0)
        return;
    add_gap(ledger, ledger->next, end);
    ledger->missing += end - ledger->next;
    ledger->next = end;
}

enum arrival ledger_enter(struct ledger *ledger, uint64_t sequence)
{
    ledger_expect(ledger, sequence);
    if (sequence == ledger->next) {
        ledger->next++;
        return ARRIVAL_NEW;
    }
    for (unsigned i = 0; i < ledger->gap_count; i++) {
        struct gap gap = ledger->gaps[i];
        if (sequence < gap.first || sequence >= gap.end)
            continue;
        remove_gap(ledger, i);
        add_gap(ledger, gap.first, sequence);
        add_gap(ledger, sequence + 1, gap.end);
        ledger->missing--;
        return ARRIVAL_LATE;
    }
    return ARRIVAL_DUPLICATE;
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->gaps);
}
