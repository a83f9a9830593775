/* A library for LD_PRELOAD that makes a real device look as if it had no shared receive queues. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    __typeof__(ibv_query_device) *real = dlvsym(RTLD_NEXT, "ibv_query_device", "IBVERBS_1.1");
    int error = real(context, device_attr);

    device_attr->max_srq = device_attr->max_srq_wr = device_attr->max_srq_sge = 0;
    return error;
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    (void)pd;
    (void)srq_init_attr;
    errno = EOPNOTSUPP;
    return NULL;
}
