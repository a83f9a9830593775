/* Remote memory: registration, and RDMA READ and WRITE. */
#include <errno.h>
#include <string.h>

#include "rds/base/error.h"
#include "rds/transport/verbs/internal.h"

/* Acknowledgements and probes use the same send queue. These limits keep them from waiting long
 * behind a large transfer. */
#define REQUEST_BYTES (1U << 20)
#define BYTES_IN_FLIGHT (4U << 20)
#define WR_BYTES_SHIFT 32U
#define WR_BYTES_MASK 0xFFFFFFU

static COLD int explain_refusal(const struct device *device,
                                const struct registration *registration, int error)
{
    const char *name = adapter_name(&device->adapter);
    size_t size = locked_size_of(registration->memory, registration->length);
    struct cause cause;

    if (error == ENOMEM || error == EPERM) {
        explain_allocation(&cause, name, "the region", size, error);
        return explain(-ENOMEM, "cannot register %u bytes: %s", registration->length, cause.detail);
    }
    /* ibv_fork_init works on whole pages, and takes them to be of the usual size unless told. */
    return explain(error == EFAULT ? -EFAULT : -EIO,
                   "cannot register %u bytes on %s: %s; the memory must be mapped and writable%s",
                   registration->length, name, strerror(error),
                   ibv_is_fork_initialized() == IBV_FORK_ENABLED
                       ? ", and on this kernel huge pages need RDMAV_HUGEPAGES_SAFE=1"
                       : "");
}

static int register_memory(struct transport *transport, struct registration *registration)
{
    struct verbs *verbs = verbs_of(transport);

    if (verbs->config.wildcard)
        return explain(-EOPNOTSUPP, "a key belongs to one RDMA device, and a wildcard endpoint "
                                    "serves them all; bind to one address to use remote memory");

    struct device *device = verbs_bound_device(verbs);

    if (!device)
        return explain(-ENETDOWN, "cannot register memory while %s is missing; check `rdma link`",
                       verbs->bound_port.device);

    unsigned access = IBV_ACCESS_LOCAL_WRITE | (registration->relaxed ? relaxed_ordering() : 0) |
                      (registration->access & URDS_REGION_READ ? IBV_ACCESS_REMOTE_READ : 0) |
                      (registration->access & URDS_REGION_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0);
    /* hfi1 looks up a local key by virtual address, and other adapters by iova. Memory that is for
     * local buffers is therefore registered at its own address, where the two agree. */
    uint64_t iova = registration->access ? registration->address : (uintptr_t)registration->memory;
    struct ibv_mr *mr = ibv_reg_mr_iova2(device->adapter.pd, registration->memory,
                                         registration->length, iova, access);

    if (!mr)
        return explain_refusal(device, registration, errno);
    registration->handle = mr;
    registration->key = mr->rkey;
    cds_list_add(&registration->node, &device->registrations);
    return 0;
}

static void deregister(struct registration *registration)
{
    ibv_dereg_mr(registration->handle);
    registration->handle = NULL;
    cds_list_del(&registration->node);
}

void verbs_deregister_all(struct device *device)
{
    while (!cds_list_empty(&device->registrations))
        deregister(cds_list_first_entry(&device->registrations, struct registration, node));
}

static bool can_begin(const struct verbs_link *link, const struct transfer *transfer)
{
    for (uint32_t i = 0; i < transfer->sge_count; i++) {
        const struct ibv_mr *mr = transfer->sges[i].registration->handle;

        if (mr->pd != link->device->adapter.pd)
            return false;
    }
    return transfer->writes || link->cm.read_depth;
}

/* A transfer is posted from its end to its start. If it runs past the end of the peer's region, its
 * very first work request is refused, and so it changes nothing. */
static void build_next_request(struct transfer *transfer, struct ibv_send_wr *request,
                               struct ibv_sge *local)
{
    const struct sge *sge = &transfer->sges[transfer->sge_count - 1 - transfer->sges_done];
    const struct ibv_mr *mr = sge->registration->handle;
    uint32_t left = sge->length - transfer->sge_offset, length = min_u32(left, REQUEST_BYTES);

    *local = (struct ibv_sge){
        .addr = (uintptr_t)sge->data + left - length,
        .length = length,
        .lkey = mr->lkey,
    };
    transfer_advance(transfer, sge, length);
    *request = (struct ibv_send_wr){
        .wr_id = WR_SEND,
        .next = request + 1,
        .sg_list = local,
        .num_sge = 1,
        .opcode = transfer->writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
        .wr.rdma = {.remote_addr = transfer->address + transfer->length - transfer->done,
                    .rkey = transfer->key},
    };
}

/* Fewer than REQUEST_BYTES are ever left unsignalled. So when BYTES_IN_FLIGHT stops a transfer, a
 * completion is on its way. */
static void account_for(struct verbs_link *link, struct ibv_send_wr *request, bool last)
{
    link->transfer_bytes += request->sg_list->length;
    link->unsignalled_bytes += request->sg_list->length;
    if (--link->batch_left == 0 || last || link->unsignalled_bytes >= REQUEST_BYTES) {
        verbs_close_batch(link, request);
        request->wr_id |= (uint64_t)link->unsignalled_bytes << WR_BYTES_SHIFT;
        link->unsignalled_bytes = 0;
    }
    request->wr_id |= WR_TRANSFER | (last ? WR_TRANSFER_END : 0);
}

static bool has_room(struct verbs_link *link)
{
    return link->transfer_bytes < BYTES_IN_FLIGHT && (link->batch_left || verbs_open_batch(link));
}

static int post(struct link *base, struct transfer *transfer)
{
    struct verbs_link *link = verbs_link_of(base);
    struct ibv_send_wr chain[CHAIN_MAX], *refused;
    struct ibv_sge locals[CHAIN_MAX];

    if (link->failed)
        return -EAGAIN;
    if (!transfer->done && !can_begin(link, transfer))
        return -EFAULT;
    while (transfer->done < transfer->length) {
        unsigned count = 0;

        for (; count < CHAIN_MAX && transfer->done < transfer->length && has_room(link); count++) {
            build_next_request(transfer, &chain[count], &locals[count]);
            account_for(link, &chain[count], transfer->done == transfer->length);
        }
        if (!count)
            return -EAGAIN;
        chain[count - 1].next = NULL;

        int error = ibv_post_send(link->cm.qp, chain, &refused);

        if (error) {
            verbs_fail_call(link, "posting a transfer", error);
            return -EAGAIN;
        }
    }
    return 0;
}

/* Only the first failure on a queue pair has a status of its own; the rest are flushes. Two
 * statuses mean that the transfer itself is wrong, and end it. Any other is a fault of the link,
 * and the engine repeats the transfer on the next link. */
void verbs_complete_transfer(struct verbs_link *link, const struct ibv_wc *completion)
{
    switch (completion->status) {
    case IBV_WC_SUCCESS:
        link->transfer_bytes -= (uint32_t)(completion->wr_id >> WR_BYTES_SHIFT) & WR_BYTES_MASK;
        if (completion->wr_id & WR_TRANSFER_END && !link->transfers_stopped)
            transfer_ended(&link->base, URDS_STATUS_DONE);
        return;
    case IBV_WC_REM_ACCESS_ERR:
    case IBV_WC_LOC_PROT_ERR:
        if (!link->transfers_stopped)
            transfer_ended(&link->base, completion->status == IBV_WC_REM_ACCESS_ERR
                                            ? URDS_STATUS_REFUSED
                                            : URDS_STATUS_FAILED);
        break;
    default:
        break;
    }
    link->transfers_stopped = true;
}

const struct memory_ops verbs_memory_ops = {
    .reg_mr = register_memory, .dereg_mr = deregister, .post = post};
