/* The parts of the simulated network that its transport and its scheduler share. */
#pragma once

#include "tests/support/sim_net.h"

extern const struct transport_ops sim_transport_ops;

/* Copies the frame out of its sender's arena. */
void sim_frame_read(struct sim_frame *frame);
void sim_frames_free(struct cds_list_head *frames);
void sim_link_free(struct sim_link *end);
