/* The JSON messages between the two sides of a run, when neither is the stock tool.
 * docs/internals/stress.md describes them. */
#pragma once

#include "common/output/json_read.h"
#include "common/paths/flow.h"
#include "stress/plan/plan.h"
#include "stress/plan/stop.h"
#include "stress/plan/totals.h"

#define MESSAGES_PROTOCOL 1
/* A hello with --paired has this number. The first release would ignore the option, and so is made
 * to refuse the run. */
#define MESSAGES_PROTOCOL_PAIRED 2
#define STATUS_MAX_FAILURES 6U

/* A side passes through these in order. Each says what the side has done so far. */
enum stage {
    STAGE_BINDING,
    STAGE_BOUND,
    STAGE_LINKING,
    STAGE_LINKED,
    STAGE_RUNNING,
    STAGE_DRAINING,
    STAGE_DRAINED,
    STAGE_TOTALLED, /* its totals and failures are final */
    STAGE_JUDGED,   /* it has the peer's totals, and a verdict */
    STAGE_DONE,     /* it has the peer's verdict */
    STAGES
};

/* A side's flows for --paths. A status has room for only a few, so each carries those that the
 * other side has said it lacks. */
struct status_paths {
    bool is_known;         /* the side knows that the run has --paths */
    bool is_surveyed;      /* its total is final */
    uint64_t total, count; /* of its flows: how many there are, and how many are in the array */
    uint64_t had;          /* how many of the other side's it has */
    uint64_t first;        /* the first of its own that is still to be sent */
    struct flow flows[FLOWS_MAX_A_PAIR];
};

/* All that one side has to tell the other. Each status replaces the one before, so a broken
 * connection loses nothing. */
struct side_status {
    enum stage stage;
    uint64_t progress, faults; /* so far */
    uint64_t stop_cause;       /* why this side stopped the run, or 0 if it did not */
    struct verdict failures;   /* the failures that the totals do not show */
    struct totals totals;      /* from STAGE_TOTALLED */
    bool passed;               /* from STAGE_JUDGED */
    struct status_paths paths;
};

const char *stage_name(enum stage stage);
/* The code for a reason that came from a peer of the first release, which sends none. */
enum reason_code code_of_old_reason(const char *text);

/* Each reader returns false, and says why, for anything but a valid message of its kind. */
struct json_object *hello_message(const struct plan *plan, bool resuming);
bool hello_read(struct json_object *message, struct plan *plan, bool *resuming,
                struct verdict *why);
struct json_object *welcome_message(const struct limits *limits);
bool welcome_read(struct json_object *message, struct limits *limits, struct verdict *why);
/* Whether the answer to a hello is a refusal by the first release. */
bool is_old_refusal(struct json_object *message);
struct json_object *refusal_message(const struct verdict *reasons);
struct json_object *status_message(const struct side_status *status);
bool status_read(struct json_object *message, struct side_status *status, struct verdict *why);
