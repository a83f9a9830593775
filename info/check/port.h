/* The checks of one RDMA port. */
#pragma once

#include "info/check/checklist.h"

/* Checks list->port: its link, MTU and addresses, and whether it answers pings. */
void check_port(struct checklist *list);
