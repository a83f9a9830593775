/* What sets one driver apart from another, as far as the library can tell. */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

/* What ibv_create_qp does when it is asked for more inline data than the device takes. */
enum inline_refusal {
    INLINE_GIVES_EINVAL,
    INLINE_LEAVES_ERRNO, /* it fails without setting errno */
    INLINE_IS_IGNORED,   /* it succeeds and reports 0, and IBV_SEND_INLINE then has no effect */
};

struct fake_profile {
    const char *name, *device_prefix;
    enum ibv_node_type node_type;
    bool infiniband;
    int max_qp, max_cqe, max_srq_wr, max_read_depth;
    unsigned max_inline;
    enum inline_refusal inline_refusal;

    /* The memory that the queues lock. A provider that maps the kernel's queues locks none. */
    size_t (*qp_bytes)(const struct ibv_qp_cap *cap);
    unsigned cq_entry_bytes, srq_entry_bytes;

    uint32_t vendor_id, part_id; /* 0 where nothing depends on them */
    unsigned clock_khz;          /* of its completion timestamps, or 0 if it has none */
    bool timestamp_hides_lid;    /* a completion has either of the two */

    bool purges_cq;             /* destroying a queue pair removes its completions */
    bool has_ece;               /* enhanced connection establishment */
    bool has_thread_domains;    /* and parent domains */
    bool local_keys_by_address; /* a local key goes by virtual address, not by iova */
    uint64_t iova_mask;         /* the bits of an iova that must equal those of the address */
};

/* Aborts if there is no profile of that name. */
unsigned fake_find_profile(const char *name);

extern const struct fake_profile fake_profiles[];
