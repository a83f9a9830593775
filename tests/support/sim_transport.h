/* The parts of the simulated network that its transport and its scheduler share. */
#pragma once

#include "tests/support/sim_net.h"

extern const struct transport_ops sim_transport_ops;

/* Copies the frame out of its sender's arena. */
void sim_frame_read(struct sim_frame *frame);
void sim_frames_free(struct cds_list_head *frames);
void sim_link_free(struct sim_link *end);

/* ---- sim_rendezvous.c ---- */

extern const struct rendezvous_ops sim_reading_ops, sim_mapping_ops;

/* Moves a part of the end's oldest READ. */
void sim_step_read(struct sim_link *end);
/* Tells the engine of the READs that have ended. */
void sim_report_reads(struct sim_link *end);
void sim_drop_reads(struct sim_link *end);
/* The end is closing. */
void sim_forget_buffers(const struct sim_link *end);
