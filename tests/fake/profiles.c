/* Each profile follows its driver's source, and none has been compared with hardware.
 *
 * A path that begins with providers/ is in rdma-core 65. Any other is under drivers/infiniband in
 * Linux 6.12. "Firmware" marks a figure that the source does not give, for which we assume a
 * typical value. */
#include "tests/fake/profiles.h"

#include <string.h>
#include <sys/param.h>

#include "tests/fake/model.h"

#define PAGE_MASK 0xFFFU

/* providers/mlx5/verbs.c: _sq_overhead reserves 192 bytes of each request for binding a memory
 * window, and mlx5_calc_send_wqe and mlx5_calc_sq_size do the rest. */
static size_t mlx5_qp_bytes(const struct ibv_qp_cap *cap)
{
    size_t request = roundup(192 + roundup((size_t)cap->max_inline_data + 4, 16), 64);

    return fake_power_of_two(cap->max_send_wr * request) + 16 * fake_power_of_two(cap->max_recv_wr);
}

/* providers/mlx4/qp.c, mlx4_calc_sq_wqe_size: inline data has a 4-byte header in every 64 bytes.
 * providers/mlx4/verbs.c adds 2 KiB and one request, which the adapter prefetches. */
static size_t mlx4_qp_bytes(const struct ibv_qp_cap *cap)
{
    size_t data = cap->max_inline_data + 4 * howmany((size_t)cap->max_inline_data + 32, 60);
    size_t request = fake_power_of_two(MAX(32 + roundup(data, 16), 64));

    return request * fake_power_of_two(cap->max_send_wr + 2048 / request + 1) +
           16 * fake_power_of_two(cap->max_recv_wr);
}

/* providers/bnxt_re/verbs.c, bnxt_re_get_sqmem_size: 129 spare requests, each of 128 bytes and
 * with a 16-byte entry in the table of packet sequence numbers. */
static size_t bnxt_re_qp_bytes(const struct ibv_qp_cap *cap)
{
    return (128 + 16) * fake_power_of_two(cap->max_send_wr + 129) +
           (cap->max_recv_wr ? 128 * fake_power_of_two(cap->max_recv_wr + 1) : 0);
}

/* hw/irdma/uk.c, irdma_get_wqe_shift and irdma_get_sqdepth: a request with up to 101 inline bytes
 * is four quanta of 32 bytes, and 258 quanta are reserved. */
static size_t irdma_qp_bytes(const struct ibv_qp_cap *cap)
{
    size_t quanta = cap->max_inline_data > 39 ? 4 : cap->max_inline_data > 8 ? 2 : 1;

    return 32 * (fake_power_of_two(cap->max_send_wr * quanta + 258) +
                 fake_power_of_two(cap->max_recv_wr + 1));
}

const struct fake_profile fake_profiles[] = {
    {
        /* Soft-RoCE. The limits are those of sw/rxe/rxe_param.h, some of them lowered. */
        .name = "rxe",
        .device_prefix = "rxe",
        .vendor_id = 0xFFFFFF,
        .node_type = IBV_NODE_CA,
        .max_qp = 65536,
        .max_cqe = 32767,
        .max_srq_wr = 16384,
        .max_read_depth = 8,
        .max_inline = 512,
        .iova_mask = PAGE_MASK,
    },
    {
        /* ConnectX-4 and later, on InfiniBand. Every limit is from firmware. */
        .name = "mlx5",
        .device_prefix = "mlx5_",
        .vendor_id = 0x02C9,
        .part_id = 4123,
        .clock_khz = 156250,
        .node_type = IBV_NODE_CA,
        .infiniband = true,
        .max_qp = 262144,
        .max_cqe = 4194303,
        .max_srq_wr = 32767,
        .max_read_depth = 16,
        .max_inline = 512 - 196, /* the largest request, less its headers */
        .qp_bytes = mlx5_qp_bytes,
        .cq_entry_bytes = 64,       /* providers/mlx5/verbs.c, get_cqe_size */
        .srq_entry_bytes = 32,      /* providers/mlx5/srq.c, mlx5_alloc_srq_buf */
        .purges_cq = true,          /* providers/mlx5/cq.c, __mlx5_cq_clean */
        .has_ece = true,            /* providers/mlx5/verbs.c, mlx5_set_ece */
        .has_thread_domains = true, /* the same file, mlx5_alloc_td */
        .iova_mask = PAGE_MASK,
    },
    {
        /* The same adapter on RoCE. */
        .name = "mlx5_roce",
        .device_prefix = "rocep",
        .vendor_id = 0x02C9,
        .part_id = 4123,
        .clock_khz = 1000000,
        .node_type = IBV_NODE_CA,
        .max_qp = 262144,
        .max_cqe = 4194303,
        .max_srq_wr = 32767,
        .max_read_depth = 16,
        .max_inline = 512 - 196,
        .qp_bytes = mlx5_qp_bytes,
        .cq_entry_bytes = 64,
        .srq_entry_bytes = 32,
        .purges_cq = true,
        .has_ece = true,
        .has_thread_domains = true,
        .iova_mask = PAGE_MASK,
    },
    {
        /* ConnectX-3, on InfiniBand. The limits other than max_inline are from firmware. */
        .name = "mlx4",
        .device_prefix = "mlx4_",
        .vendor_id = 0x02C9,
        .part_id = 4099,
        .clock_khz = 427000,
        .timestamp_hides_lid = true, /* providers/mlx4/verbs.c, create_cq */
        .node_type = IBV_NODE_CA,
        .infiniband = true,
        .max_qp = 131072,
        .max_cqe = 4194303,
        .max_srq_wr = 16383,
        .max_read_depth = 16,
        .max_inline = 1024, /* providers/mlx4/verbs.c, create_qp_ex */
        .qp_bytes = mlx4_qp_bytes,
        .cq_entry_bytes = 64,  /* firmware chooses 32 or 64 */
        .srq_entry_bytes = 32, /* providers/mlx4/srq.c, mlx4_alloc_srq_buf */
        .purges_cq = true,     /* providers/mlx4/cq.c, __mlx4_cq_clean */
        /* hw/mlx4/mr.c: mlx4_ib_reg_user_mr chooses a block size of up to 2^31 from the virtual
         * address, but gives the adapter only the iova to find the offset within a block. */
        .iova_mask = INT32_MAX,
    },
    {
        /* Broadcom NetXtreme-E, on RoCE. The first three limits are from firmware. */
        .name = "bnxt_re",
        .device_prefix = "bnxt_re",
        .node_type = IBV_NODE_CA,
        .max_qp = 65536,
        .max_cqe = 1048575,
        .max_srq_wr = 65535,
        .max_read_depth = 126, /* hw/bnxt_re/qplib_sp.h, BNXT_QPLIB_MAX_OUT_RD_ATOM */
        .max_inline = 96,      /* providers/bnxt_re/bnxt_re-abi.h, BNXT_RE_MAX_INLINE_SIZE */
        /* providers/bnxt_re/verbs.c: __bnxt_re_create_qp returns NULL after its own checks. */
        .inline_refusal = INLINE_LEAVES_ERRNO,
        .qp_bytes = bnxt_re_qp_bytes,
        .cq_entry_bytes = 32,   /* providers/bnxt_re/main.h, bnxt_re_get_cqe_sz */
        .srq_entry_bytes = 128, /* the same file, bnxt_re_get_srqe_sz */
        .purges_cq = true,      /* providers/bnxt_re/verbs.c, bnxt_re_cleanup_cq */
        .iova_mask = PAGE_MASK,
    },
    {
        /* Intel E810, in its RoCE mode. */
        .name = "irdma",
        .device_prefix = "irdma",
        .node_type = IBV_NODE_CA,
        .max_qp = 4096,        /* firmware */
        .max_cqe = 1048574,    /* hw/irdma/user.h, IRDMA_MAX_CQ_SIZE, less one */
        .max_srq_wr = 0,       /* hw/irdma/verbs.c, irdma_query_device */
        .max_read_depth = 127, /* hw/irdma/icrdma_hw.h, ICRDMA_MAX_IRD_SIZE */
        .max_inline = 101,     /* hw/irdma/user.h, IRDMA_MAX_INLINE_DATA_SIZE */
        .qp_bytes = irdma_qp_bytes,
        .cq_entry_bytes = 64, /* providers/irdma/uverbs.c, get_cq_size: two of 32 bytes each */
        .purges_cq = true,    /* the same file, irdma_clean_cqes */
        .iova_mask = PAGE_MASK,
    },
    {
        /* Omni-Path. The limits are the defaults of the module's parameters in hw/hfi1/verbs.c. */
        .name = "hfi1",
        .device_prefix = "hfi1_",
        .node_type = IBV_NODE_CA,
        .infiniband = true,
        .max_qp = 32768,
        .max_cqe = 0x2FFFFF,
        .max_srq_wr = 0x1FFFF,
        .max_read_depth = 16,                /* hw/hfi1/verbs.h, HFI1_MAX_RDMA_ATOMIC */
        .inline_refusal = INLINE_IS_IGNORED, /* sw/rdmavt/qp.c, rvt_create_qp */
        .local_keys_by_address = true,       /* sw/rdmavt/mr.c, rvt_lkey_ok */
        .iova_mask = PAGE_MASK,
    },
    {
        /* Chelsio: hw/cxgb4/provider.c. rdma_cm binds its addresses, but connecting differs. */
        .name = "iwarp",
        .device_prefix = "cxgb4_",
        .node_type = IBV_NODE_RNIC,
        .max_qp = 32768,      /* firmware */
        .max_cqe = 65518,     /* providers/cxgb4/t4.h, T4_MAX_CQ_DEPTH */
        .max_srq_wr = 8191,   /* firmware, where it has shared receive queues at all */
        .max_read_depth = 32, /* hw/cxgb4/cm.c, c4iw_max_read_depth */
        .iova_mask = PAGE_MASK,
    },
    {
        /* hw/efa/efa_main.c. It has no address that rdma_cm knows, and providers/efa/verbs.c
         * creates no RC queue pair. */
        .name = "efa",
        .device_prefix = "efa_",
        .node_type = IBV_NODE_UNSPECIFIED,
        .max_qp = 256,    /* firmware */
        .max_cqe = 32768, /* firmware */
        .iova_mask = PAGE_MASK,
    },
};

unsigned fake_find_profile(const char *name)
{
    for (unsigned i = 0; i < COUNT_OF(fake_profiles); i++)
        if (strcmp(fake_profiles[i].name, name) == 0)
            return i;
    fake_violation("there is no profile %s", name);
}
