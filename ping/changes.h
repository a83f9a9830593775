/* With a table and no count, says when a target stops answering and when it answers again, since
 * the table may be hours away. The threads of all groups share one of these. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "ping/report.h"

struct ping_changes {
    struct ping_report *report;
    pthread_mutex_t lock;      /* guards the report */
    atomic_bool output_failed; /* it publishes no other data */
};

/* changes may be NULL. Call the first for a ping that timed out or could not be sent. */
void changes_note_missed(struct ping_changes *changes, struct ping_target *target,
                         uint64_t sequence);
void changes_note_reply(struct ping_changes *changes, struct ping_target *target,
                        const struct probe_reply *reply);
/* For a target that has failed before its first ping, and so will never be pinged. */
void changes_note_untested(struct ping_changes *changes, const struct ping_target *target);
