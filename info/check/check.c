#include "info/check/check.h"

#include <stdlib.h>
#include <string.h>

#include "info/check/host.h"
#include "info/check/port.h"
#include "info/check/self_test.h"

static void check_ports(struct checklist *list)
{
    int error = ports_read(&list->ports, PORT_LINK | PORT_MTU)
                    ?: addresses_read(&list->addresses, &list->ports);

    if (error)
        checklist_add(list, GRADE_PROBLEM, "device", "Mount sysfs, and let this user read it",
                      "cannot read the RDMA ports and their addresses: %s", strerror(-error));
    else if (!list->ports.count)
        checklist_add(
            list, GRADE_PROBLEM, "device",
            "Load the adapter's driver, or add Soft-RoCE: rdma link add rxe0 type rxe netdev IF",
            "this host has no RDMA device, so only --transport tcp can reach another host");
    list->uses_kernel = host_uses_kernel(&list->addresses);
    for (size_t i = 0; i < list->ports.count; i++) {
        list->port = &list->ports.list[i];
        check_port(list);
    }
    list->port = NULL;
}

int check_run(const struct info_options *options)
{
    struct checklist list = {.json.to_stdout = options->json};

    check_ports(&list);
    if (!list.has_pinged && !list.uses_kernel)
        self_test_loopback(&list);
    check_locked_memory(&list);
    check_kernel(&list);
    bool ready = checklist_conclude(&list);
    addresses_free(&list.addresses);
    ports_free(&list.ports);
    return ready && !list.json.error ? EXIT_SUCCESS : EXIT_FAILURE;
}
