/* Does what a program would do: opens an endpoint on an address, and pings this host from it.
 *
 * It is a problem if no endpoint opens on an active port, or if rdsd gives no reply in 10 s. */
#pragma once

#include "info/check/checklist.h"

/* Uses verbs, or kernel RDS if the tools would. A failure gets the given grade. */
void self_test_address(struct checklist *list, const struct urds_addr *address,
                       enum grade if_failed);
/* Tests rdsd on a host where no RDMA address could be tested. */
void self_test_loopback(struct checklist *list);
