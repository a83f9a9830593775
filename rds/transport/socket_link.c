#include "rds/transport/socket_link.h"

#include "rds/socket/failure.h"

void socket_link_failed(struct link *link, const char *action, int error)
{
    struct cause cause = socket_failure(action, error);

    link_failed(link, cause.reason, "%s", cause.detail);
}
