/* Remote memory: registration, and RDMA READ and WRITE. */
#include <errno.h>
#include <string.h>

#include "rds/base/error.h"
#include "rds/transport/verbs/internal.h"

/* Acknowledgements and probes share the send queue, so a transfer may not fill it for long. */
#define REQUEST_BYTES (1U << 20)
#define BYTES_IN_FLIGHT (4U << 20)
#define WR_BYTES_SHIFT 32U
#define WR_BYTES_MASK 0xFFFFFFU

static size_t locked_bytes(const struct device *device)
{
    const struct registration *each;
    size_t bytes = device->memory_size + device->arena_size;

    cds_list_for_each_entry(each, &device->registrations, node)
        bytes += each->length;
    return bytes;
}

static COLD int explain_refusal(const struct device *device, uint32_t length, int error)
{
    const char *name = verbs_device_name(device->context);
    char limit[32];

    if (error != ENOMEM && error != EPERM)
        return explain(error == EFAULT ? -EFAULT : -EIO,
                       "cannot register %u bytes on %s: %s; the memory must be mapped and writable",
                       length, name, strerror(error));
    return explain(-ENOMEM,
                   "with a region of %u bytes this endpoint needs %zu bytes of locked memory and "
                   "the limit is %s: raise `ulimit -l` (memlock in limits.conf, or LimitMEMLOCK), "
                   "or register less; no room for it on %s",
                   length, locked_bytes(device) + length, verbs_memlock_limit(limit), name);
}

static int enrol(struct transport *transport, struct registration *registration)
{
    struct verbs *verbs = verbs_of(transport);

    if (verbs->config.wildcard)
        return explain(-EOPNOTSUPP, "a key belongs to one RDMA device, and a wildcard endpoint "
                                    "serves them all; bind to one address to use remote memory");

    struct device *device =
        verbs->listener ? verbs_find_device(verbs, verbs->listener->verbs) : verbs->sole;

    if (!device || device->lost)
        return explain(-ENETDOWN, "cannot register memory while %s is away; check `rdma link`",
                       verbs->home.device);

    unsigned access = IBV_ACCESS_LOCAL_WRITE |
                      (registration->access & URDS_REGION_READ ? IBV_ACCESS_REMOTE_READ : 0) |
                      (registration->access & URDS_REGION_WRITE ? IBV_ACCESS_REMOTE_WRITE : 0);
    /* What ibv_reg_mr_iova calls when the access is not a constant. */
    struct ibv_mr *mr = ibv_reg_mr_iova2(device->pd, registration->memory, registration->length,
                                         registration->address, access);

    if (!mr)
        return explain_refusal(device, registration->length, errno);
    registration->handle = mr;
    registration->key = mr->rkey;
    cds_list_add(&registration->node, &device->registrations);
    return 0;
}

static void withdraw(struct registration *registration)
{
    ibv_dereg_mr(registration->handle);
    registration->handle = NULL;
    cds_list_del(&registration->node);
}

void verbs_withdraw_all(struct device *device)
{
    while (!cds_list_empty(&device->registrations))
        withdraw(cds_list_first_entry(&device->registrations, struct registration, node));
}

static bool can_begin(const struct verbs_link *link, const struct transfer *transfer)
{
    for (uint32_t i = 0; i < transfer->piece_count; i++) {
        const struct ibv_mr *mr = transfer->pieces[i].registration->handle;

        if (mr->pd != link->device->pd)
            return false;
    }
    return transfer->writes || link->read_depth;
}

/* A transfer goes from its end to its start. So one that runs past the end of the peer's region is
 * refused at its first request, and touches nothing. */
static void describe_next(struct transfer *transfer, struct ibv_send_wr *request,
                          struct ibv_sge *local)
{
    const struct piece *piece =
        &transfer->pieces[transfer->piece_count - 1 - transfer->pieces_done];
    const struct registration *whole = piece->registration;
    uint32_t left = piece->length - transfer->piece_done, length = min_u32(left, REQUEST_BYTES);

    *local = (struct ibv_sge){
        .addr = whole->address + (uint64_t)(piece->data - whole->memory) + left - length,
        .length = length,
        .lkey = ((const struct ibv_mr *)whole->handle)->lkey,
    };
    transfer_advance(transfer, piece, length);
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

/* Less than REQUEST_BYTES ever stays unsignalled, so at BYTES_IN_FLIGHT a completion is coming. */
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
            describe_next(transfer, &chain[count], &locals[count]);
            account_for(link, &chain[count], transfer->done == transfer->length);
        }
        if (!count)
            return -EAGAIN;
        chain[count - 1].next = NULL;

        int error = ibv_post_send(link->qp, chain, &refused);

        if (error) {
            verbs_fail(link, URDS_REASON_TRANSFER, "posting a transfer failed: %s",
                       strerror(error));
            return -EAGAIN;
        }
    }
    return 0;
}

/* Only a queue pair's first failure has its own status, and every earlier transfer has ended by
 * then. Any other status is the link's fault, and the next link repeats the transfer. */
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

const struct memory_ops verbs_memory_ops = {.enrol = enrol, .withdraw = withdraw, .post = post};
