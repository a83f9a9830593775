#include "stress/control/transport_choice.h"

#include "stress/plan/address.h"

void transport_choose(struct stock_block *block, const struct urds_attr *wanted)
{
    if (wanted->flags & URDS_OPEN_KERNEL_PEERS)
        block->plan.transport = URDS_TRANSPORT_KERNEL;
    else if (wanted->transport == URDS_TRANSPORT_AUTO)
        block->plan.transport = urds_transport_for(&block->active, &block->passive);
    else
        block->plan.transport = wanted->transport;
}

bool transport_suit_stock(struct stock_block *block, const struct urds_attr *wanted,
                          struct verdict *why)
{
    char peer[URDS_ADDR_TEXT];
    urds_addr_host(&block->passive, peer);
    if (block->plan.paired)
        verdict_fail(why,
                     "%s runs the stock rds-stress, whose tasks each send to all of ours: leave "
                     "out --paired",
                     peer);
    else if (block->plan.transport != URDS_TRANSPORT_KERNEL &&
             wanted->transport != URDS_TRANSPORT_AUTO)
        verdict_fail(why,
                     "%s runs the stock rds-stress, which --transport %s cannot reach: use "
                     "--transport kernel, or --peer kernel if this host has no kernel RDS",
                     peer, urds_transport_name((enum urds_transport)wanted->transport));
    else if (address_same_host(&block->active, &block->passive))
        verdict_fail(why,
                     "%s runs the stock rds-stress, which cannot share an address with this side: "
                     "give -r another address of this host",
                     peer);
    else if (block->plan.runs_to_follow)
        verdict_fail(why,
                     "%s runs the stock rds-stress, which serves only one run: leave out --sweep",
                     peer);
    block->plan.stock = 1;
    block->plan.transport = URDS_TRANSPORT_KERNEL;
    return verdict_passed(why) &&
           plan_check(&block->plan, !urds_addr_is_ipv4(&block->passive), why);
}

void transport_apply(struct urds_attr *attr, const struct urds_addr *peer, const struct plan *plan)
{
    if (plan->transport != URDS_TRANSPORT_KERNEL)
        attr->flags &= ~URDS_OPEN_KERNEL_PEERS;
    if (!(attr->flags & URDS_OPEN_KERNEL_PEERS))
        attr->transport = (uint32_t)plan->transport;
    /* The active side is not using kernel RDS, so this side must not use it either. */
    if (plan->transport == URDS_TRANSPORT_AUTO &&
        urds_transport_for(&attr->local, peer) == URDS_TRANSPORT_KERNEL)
        attr->transport = URDS_TRANSPORT_VERBS;
}
