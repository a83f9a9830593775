/* rds-ping --multicast: invites each host's rdsd into the group, sends to the group, and asks each
 * how much it got. Nobody answers the group's probes, so they cause no burst of replies. */
#pragma once

#include "ping/group.h"

/* Tests the targets and diagnoses each, as ping_group_run does. */
void multicast_run(const struct ping_group *group);
