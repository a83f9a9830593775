/* struct urds_link_info grows at its end, but two formats hold it and must stay as they are. */
#pragma once

#include <urds.h>

/* The size of the struct in version 0.1.0. A gateway's reply and a state file hold only this much.
 */
#define LINK_INFO_BASE_SIZE offsetof(struct urds_link_info, packets_sent)
