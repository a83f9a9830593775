/* Turns the status codes of verbs and rdma_cm into a reason and a sentence. */
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "rds/base/cause.h"
#include "rds/base/util.h"

/* Reasons for a rejection, as the InfiniBand connection manager numbers them. */
#define REJECT_TIMEOUT 4
#define REJECT_NO_SERVICE 8
#define REJECT_STALE 10
#define REJECT_BY_CONSUMER 28

/* Fills in the cause and returns code, which is a negative errno. Every function in rds/rdma that
 * takes a cause fills it in when, and only when, it fails. */
PRINTF_LIKE(4)
COLD int explain_cause(struct cause *cause, int code, enum urds_reason reason, const char *format,
                       ...);
/* Creating `what` on a device failed with this errno. unlocked_bytes is how much more memory the
 * caller would have locked, had everything succeeded. */
COLD int explain_allocation(struct cause *cause, const char *device, const char *what,
                            size_t unlocked_bytes, int error);
/* `what` names the kind of work request, such as "send". */
COLD void explain_completion(struct cause *cause, const char *what, const struct ibv_wc *completion,
                             bool is_infiniband);
COLD void explain_cm_event(struct cause *cause, enum rdma_cm_event_type type, int status,
                           bool dialling);
