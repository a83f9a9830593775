/* Reading the control messages of a send. */
#include <errno.h>
#include <limits.h>
#include <sys/param.h>

#include "preload/socket.h"

static int check_transfer(const struct rds_rdma_args *arguments)
{
    if (arguments->remote_vec.bytes > RDS_MAX_BYTES || arguments->nr_local > IOV_MAX)
        return -EMSGSIZE;
    if (!arguments->nr_local)
        return -EINVAL;
    return arguments->local_vec_addr ? 0 : -EFAULT;
}

/* A message takes at most one of a transfer, a mapping and a cookie. */
static int read_one(const struct cmsghdr *control, struct remote_work *work)
{
    const void *data = CMSG_DATA(control);
    size_t length = control->cmsg_len - CMSG_LEN(0);

    if (work->transfer || work->map || work->cookie)
        return -EINVAL;
    switch (control->cmsg_type) {
    case RDS_CMSG_RDMA_ARGS:
        work->transfer = data;
        return length < sizeof(*work->transfer) ? -EINVAL : check_transfer(data);
    case RDS_CMSG_RDMA_MAP:
        work->map = data;
        return length < sizeof(*work->map) ? -EINVAL : 0;
    case RDS_CMSG_RDMA_DEST:
        work->cookie = data;
        return length < sizeof(*work->cookie) ? -EINVAL : 0;
    case RDS_CMSG_ATOMIC_FADD:
    case RDS_CMSG_ATOMIC_CSWP:
    case RDS_CMSG_MASKED_ATOMIC_FADD:
    case RDS_CMSG_MASKED_ATOMIC_CSWP:
        return length < sizeof(struct rds_atomic_args) ? -EINVAL : -EOPNOTSUPP;
    default:
        return -EINVAL;
    }
}

int control_read(const struct msghdr *header, struct remote_work *work)
{
    const uint8_t *next = header->msg_control;

    *work = (struct remote_work){0};
    if (!next)
        return -EFAULT;
    for (size_t left = header->msg_controllen; left >= sizeof(struct cmsghdr);) {
        const struct cmsghdr *control = (const void *)next;

        if (control->cmsg_len < sizeof(*control) || control->cmsg_len > left)
            return -EINVAL;

        int result = control->cmsg_level == SOL_RDS ? read_one(control, work) : 0;
        size_t size = MIN(CMSG_ALIGN(control->cmsg_len), left);

        if (result)
            return result;
        next += size;
        left -= size;
    }
    return 0;
}
