/* Sorts the history by link, and works out what became of each. */
#pragma once

#include <stdbool.h>
#include <urds_inspect.h>

enum owner_state {
    OWNER_ENDED,
    OWNER_RUNNING,
    OWNER_STOPPED,
    OWNER_KILLED,
};

/* The failures of one link, or the killing of one endpoint. */
struct link_history {
    const struct urds_history_view **entries; /* in order of time */
    size_t count;
    enum owner_state owner;
    uint64_t downs;                    /* how often the link went down after it had been up */
    uint64_t down_ns, longest_down_ns; /* of the outages that ended, and one that still lasts */
    bool recovered;                    /* it came up after its last failure */
    uint64_t down_for_ns;              /* how long it has been down, if it is now */
    unsigned reason;                   /* of the last failure */
};

struct link_histories {
    struct link_history *list; /* the one with the latest event comes last */
    size_t count;
    const struct urds_history_view **entries;
};

/* Returns 0 or -ENOMEM. Call link_histories_free in either case. */
int link_histories_gather(struct link_histories *histories, const struct urds_snapshot *snapshot,
                          uint64_t now_ns);
void link_histories_free(struct link_histories *histories);

static inline const struct urds_history_view *link_history_last(const struct link_history *history)
{
    return history->entries[history->count - 1];
}
