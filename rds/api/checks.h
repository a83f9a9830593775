/* The checks that public calls share. Each returns 0, or fails through explain(). */
#pragma once

#include <errno.h>

#include "rds/backend/backend.h"
#include "rds/base/error.h"

static inline int check_endpoint(const struct urds_endpoint *endpoint, const char *call)
{
    if (unlikely(!endpoint)) {
        refuse_null(call, "an endpoint");
        return -EINVAL;
    }
    if (unlikely(endpoint->inherited))
        return explain(-EBADF, "this endpoint belongs to the parent process; open a new one after "
                               "the fork");
    return 0;
}

/* The data may be NULL if the message is empty. */
static inline int check_message(const struct urds_endpoint *endpoint, const void *data,
                                size_t length, const char *call)
{
    if (unlikely(!data && length))
        return refuse_null(call, "the message's data");
    if (unlikely(length > endpoint->ops->max_message))
        return explain(-EMSGSIZE, "a message of %zu bytes is above %s limit of %u; split it",
                       length,
                       endpoint->ops->max_message < URDS_MAX_MESSAGE ? "kernel RDS's" : "the",
                       endpoint->ops->max_message);
    return 0;
}
