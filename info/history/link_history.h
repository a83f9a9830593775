/* Sorts the history by link, and works out what became of each. */
#pragma once

#include <stdbool.h>
#include <urds_inspect.h>

enum owner_fate {
    OWNER_ENDED,
    OWNER_RUNNING,
    OWNER_STOPPED,
    OWNER_KILLED,
};

/* The failures of one link, or the death of one endpoint. */
struct story {
    const struct urds_history_view **entries; /* in order of time */
    size_t count;
    enum owner_fate fate;
    uint64_t downs;                    /* working links that ended */
    uint64_t down_ns, longest_down_ns; /* of the outages that ended, and one that still lasts */
    bool recovered;                    /* it came up after its last failure */
    uint64_t down_for_ns;              /* how long it has been down, if it is now */
    unsigned reason;                   /* of the last failure */
};

struct stories {
    struct story *list; /* the one with the latest news comes last */
    size_t count;
    const struct urds_history_view **entries;
};

/* Returns 0 or -ENOMEM. Free the stories either way. */
int stories_gather(struct stories *stories, const struct urds_snapshot *snapshot, uint64_t now_ns);
void stories_free(struct stories *stories);

static inline const struct urds_history_view *story_last(const struct story *story)
{
    return story->entries[story->count - 1];
}
