/* Shorthand for remote memory on the simulated network. */
#pragma once

#include "rds/engine/request.h"
#include "tests/support/sim_program.h"

struct urds_region *sim_region(struct sim_node *node, void *memory, size_t length, unsigned flags);
/* Moves the whole of a local region, with the token as the message. */
void sim_transfer(struct urds_region *local, const struct sim_node *to, enum urds_transfer kind,
                  uint64_t cookie, uint64_t token);
/* A frame of a transfer, with so many bytes of 0xAB, as if the other node had sent it. */
void sim_inject_transfer(struct sim_node *at, const struct sim_node *from,
                         struct extension extension, uint32_t left, uint32_t length);
