#include "info/check/port.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/fabric/interfaces.h"
#include "common/fabric/sysfs.h"
#include "info/check/path.h"
#include "info/check/self_test.h"
#include "info/links/devices.h"

#define BEST_MTU 4096
#define ROCE_HEADERS 60 /* IPv4, UDP, the transport and RDMA headers, and the CRC */
#define ADDRESSES_TEXT 640
#define CHECK_CABLE "Check the cable, its connectors and the speed set on the switch's port"

static bool is_usable(const struct checklist *list, const struct port *port)
{
    return port_is_active(port) && !port->unsupported && addresses_first_of(&list->addresses, port);
}

/* Many hosts have a port that tests do not need, and a fault in that one is only a warning. A port
 * is such a spare if another is usable, and it has no address or is a slower model of
 * Ethernet adapter, as a management port is. */
static enum grade grade_of_fault(const struct checklist *list)
{
    const struct port *port = list->port;
    bool is_configured = !port->unsupported && addresses_first_of(&list->addresses, port);

    for (size_t i = 0; i < list->ports.count; i++) {
        const struct port *other = &list->ports.list[i];
        bool is_lesser_adapter = port_is_active(port) && port->rate_gbps < other->rate_gbps &&
                                 port_is_ethernet(port) && strcmp(port->model, other->model) != 0;

        if (other != port && is_usable(list, other) && (!is_configured || is_lesser_adapter))
            return GRADE_WARNING;
    }
    return GRADE_PROBLEM;
}

/* A container sees all of the host's devices, and may have been given only some of them. */
static bool has_open_equal(const struct checklist *list)
{
    for (size_t i = 0; i < list->ports.count; i++) {
        const struct port *other = &list->ports.list[i];

        if (other->mtu && is_usable(list, other) && other->rate_gbps >= list->port->rate_gbps)
            return true;
    }
    return false;
}

static const char *state_remedy(const struct port *port)
{
    if (port_is_ethernet(port))
        return "Bring its interface up (ip link set IF up), and check the cable and the switch";
    if (strcmp(port->physical_state, "LinkUp") == 0)
        return "The cable works, but no subnet manager has set the port up: start opensm, or the "
               "subnet manager of a switch";
    if (strcmp(port->physical_state, "Disabled") == 0)
        return "Enable the port with ibportstate";
    return "Check the cable and the switch's port";
}

/* Sysfs does not say how fast a link could be, but a port of the same kind may show it. */
static const struct port *faster_peer(const struct checklist *list)
{
    const struct port *port = list->port, *fastest = port;

    for (size_t i = 0; i < list->ports.count; i++) {
        const struct port *other = &list->ports.list[i];

        if (port_is_active(other) && other->rate_gbps > fastest->rate_gbps &&
            strcmp(other->model, port->model) == 0 &&
            strcmp(other->link_layer, port->link_layer) == 0)
            fastest = other;
    }
    return fastest == port || port->rate_gbps <= 0 ? NULL : fastest;
}

static void check_link(struct checklist *list, enum grade if_faulty)
{
    const struct port *port = list->port, *peer = faster_peer(list);
    char text[PORT_TEXT];

    port_condition_text(port, text);
    if (port_lacks_lanes(port))
        checklist_add(list, if_faulty, "port", CHECK_CABLE,
                      "%s: the link is using only %u of its lanes", text, port->width);
    else if (peer)
        checklist_add(list, GRADE_WARNING, "port", CHECK_CABLE,
                      "%s: it is slower than another port of the same model, which runs at %g Gb/s",
                      text, peer->rate_gbps);
    else if (!port_is_ethernet(port) && strcmp(port->speed, "SDR") == 0)
        checklist_add(list, GRADE_WARNING, "port", CHECK_CABLE,
                      "%s: that is the lowest speed, to which a link falls if it fails to train",
                      text);
    else
        checklist_add(list, GRADE_OK, "port", NULL, "%s%s", text,
                      port->is_virtual_function
                          ? "; it is a virtual function, which cannot see its cable's errors"
                          : "");
}

static bool is_too_small(const struct port *port, const char *interface, uint64_t *frame)
{
    return interface_number(interface, "mtu", frame) && *frame < port->mtu + ROCE_HEADERS;
}

/* Returns an interface of the port that is too small for its packets, or NULL. The MTU of a VLAN
 * can be below that of the interface under it. */
static const char *interface_too_small(const struct checklist *list, uint64_t *frame)
{
    const struct port *port = list->port;

    if (is_too_small(port, port->interface, frame))
        return port->interface;
    for (size_t i = 0; i < list->addresses.count; i++) {
        const struct local_address *each = &list->addresses.list[i];

        if (each->port == port && address_is_usable(each) &&
            is_too_small(port, each->interface, frame))
            return each->interface;
    }
    return NULL;
}

static void check_mtu(struct checklist *list, enum grade if_unopened)
{
    const struct port *port = list->port;
    uint64_t frame = 0;
    const char *small = port_is_ethernet(port) ? interface_too_small(list, &frame) : NULL;

    if (!port->mtu)
        checklist_add(list, if_unopened, "mtu",
                      "Install the device's provider (ibverbs-providers or libibverbs), load "
                      "ib_uverbs, and let this user open /dev/infiniband/uverbs*",
                      "the MTU is unknown, since libibverbs cannot open the device");
    else if (small)
        checklist_add(list, GRADE_PROBLEM, "mtu",
                      "Raise the interface's MTU (ip link set IF mtu 4200)",
                      "MTU %u, whose packets do not fit the MTU of %s, which is %" PRIu64,
                      port->mtu, small, frame);
    else if (port->mtu < BEST_MTU)
        checklist_add(
            list, GRADE_WARNING, "mtu",
            port_is_ethernet(port)
                ? "For full bandwidth, set an MTU of 4200 or more on every host and switch"
                : "For full bandwidth, have the subnet manager and the switches allow 4096",
            "MTU %u", port->mtu);
    else
        checklist_add(list, GRADE_OK, "mtu", NULL, "MTU %u", port->mtu);
}

static void list_addresses(struct checklist *list)
{
    char text[ADDRESSES_TEXT] = "", subnet[SUBNET_TEXT];
    size_t length = 0;

    for (size_t i = 0; i < list->addresses.count && length < sizeof(text); i++) {
        const struct local_address *each = &list->addresses.list[i];

        if (each->port == list->port && address_is_usable(each))
            length += (size_t)snprintf(
                text + length, sizeof(text) - length, "%s%s on %s", length ? ", " : "",
                address_prefix_text(&each->address, each->prefix, subnet), each->interface);
    }
    checklist_add(list, GRADE_OK, "address", NULL, "%s", text);
}

static void explain_no_address(struct checklist *list, enum grade grade)
{
    const struct port *port = list->port;
    const struct local_address *bond = addresses_standby_of(&list->addresses, port);
    char host[URDS_ADDR_TEXT];

    if (bond)
        checklist_add(list, GRADE_OK, "address", NULL, "it stands by in the bond under %s, for %s",
                      bond->interface, urds_addr_host(&bond->address, host));
    else if (port->interface[0])
        checklist_add(list, grade, "address", "Give it one (ip address add ADDRESS/PREFIX dev IF)",
                      "no IP address on %s", port->interface);
    else
        checklist_add(list, grade, "address",
                      port_is_ethernet(port) ? "Bring its interface up, and give it an address"
                                             : "Load ib_ipoib, and give its interface an address",
                      "no network interface");
}

/* Where one RDMA port covers a whole bond, it stays active while any member works. */
static void check_bond(struct checklist *list)
{
    struct interface_list members = interface_bases(list->port->interface);
    char state[16];

    for (size_t i = 0; members.count > 1 && i < members.count; i++) {
        sysfs_line(state, sizeof(state), "class/net/%s/operstate", members.names[i]);
        if (strcmp(state, "down") == 0 || strcmp(state, "lowerlayerdown") == 0)
            checklist_add(list, GRADE_WARNING, "bond", "Check that member's cable and switch port",
                          "%s, one of the %zu interfaces under %s, is down", members.names[i],
                          members.count, list->port->interface);
    }
}

void check_port(struct checklist *list)
{
    const struct port *port = list->port;
    const struct local_address *address = addresses_first_of(&list->addresses, port);
    enum grade if_faulty = grade_of_fault(list);
    enum grade if_unopened = !port->mtu && has_open_equal(list) ? GRADE_WARNING : if_faulty;
    char text[PORT_TEXT];

    if (port->unsupported) {
        checklist_add(list, if_faulty, "port",
                      "Use an InfiniBand or RoCE port, or --transport tcp. Some iWARP adapters "
                      "can be switched to RoCE",
                      "this port is unsupported, because %s", port->unsupported);
        return;
    }
    if (!port_is_active(port)) {
        checklist_add(list, if_faulty, "port", state_remedy(port), "%s",
                      port_condition_text(port, text));
        return;
    }
    check_link(list, if_faulty);
    check_bond(list);
    check_mtu(list, list->uses_kernel ? GRADE_WARNING : if_unopened);
    if (!address) {
        explain_no_address(list, if_faulty);
        return;
    }
    list_addresses(list);
    check_paths(list, if_faulty);
    self_test_address(list, &address->address, list->uses_kernel ? if_faulty : if_unopened);
}
