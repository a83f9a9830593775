/* Opening and closing an endpoint: its attributes, and which back end it gets. */
#include <stdlib.h>

#include "rds/api/checks.h"
#include "rds/backend/af_rds/backend.h"
#include "rds/backend/native/backend.h"
#include "rds/backend/relayed/backend.h"
#include "rds/base/addr.h"
#include "rds/base/interfaces.h"
#include "rds/base/sized.h"

#define MIB (1U << 20)

static void apply_defaults(struct urds_attr *attr)
{
    const struct {
        uint32_t *field, value;
    } defaults[] = {
        {&attr->send_buffer, 4 * MIB},
        {&attr->receive_buffer, 4 * MIB},
        {&attr->frame_size, URDS_MIN_FRAME_SIZE},
        {&attr->max_message, URDS_MAX_MESSAGE},
        {&attr->max_peers, 4096},
        {&attr->keepalive_ms, 1000},
        {&attr->give_up_ms, 60000},
        {&attr->linger_ms, 2000},
    };

    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        if (!*defaults[i].field)
            *defaults[i].field = defaults[i].value;
    if (!attr->first_id)
        attr->first_id = 1;
    attr->local.via = 0;
    if (!IN6_IS_ADDR_LINKLOCAL(&attr->local.ip))
        attr->local.scope_id = 0;
}

static int check_ranges(const struct urds_attr *attr)
{
    const struct {
        const char *name;
        uint64_t value, min, max;
    } ranges[] = {
        {"flags", attr->flags, 0,
         URDS_OPEN_PACK | URDS_OPEN_KERNEL_PEERS | URDS_OPEN_NO_PACK | URDS_OPEN_SMALL},
        {"transport", attr->transport, 0, URDS_TRANSPORT_KERNEL},
        {"wait_mode", attr->wait_mode, 0, URDS_WAIT_SLEEP},
        {"tos", attr->tos, 0, UINT8_MAX},
        {"frame_size", attr->frame_size, URDS_MIN_FRAME_SIZE, URDS_MAX_FRAME_SIZE},
        {"receive_frames", attr->receive_frames ?: 16, 16, 16384},
        {"max_message", attr->max_message, 1, URDS_MAX_MESSAGE},
        {"max_peers", attr->max_peers, 1, MIB},
        {"first_id", attr->first_id, 1, INT64_MAX},
    };

    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (ranges[i].value < ranges[i].min || ranges[i].value > ranges[i].max)
            return explain(-EINVAL, "%s is %llu; it must be from %llu to %llu", ranges[i].name,
                           (unsigned long long)ranges[i].value, (unsigned long long)ranges[i].min,
                           (unsigned long long)ranges[i].max);
    return 0;
}

static int check_device(const struct urds_attr *attr)
{
    if (!attr->device ||
        (attr->transport != URDS_TRANSPORT_SHM && attr->transport != URDS_TRANSPORT_TCP))
        return 0;
    return explain(-EINVAL, "device %s is given, but transport %s uses no device; drop one of them",
                   attr->device, urds_transport_name(attr->transport));
}

static int check_address(const struct urds_addr *local)
{
    char host[URDS_ADDR_TEXT];
    int result = addr_is_wildcard(local) ? 1 : addr_check_local(local);

    if (!result)
        return explain(-EADDRNOTAVAIL, "%s is not an address of this host; see `ip address`",
                       urds_addr_host(local, host));
    return result < 0 ? result : 0;
}

static int read_attr(struct urds_attr *attr, const struct urds_attr *given)
{
    int result = sized_read(attr, sizeof(*attr), given, "urds_attr");

    if (result)
        return result;
    if (attr->reserved)
        return explain(-E2BIG, "struct urds_attr sets a field that this liburds lacks; upgrade it");
    apply_defaults(attr);
    return check_ranges(attr) ?: check_address(&attr->local);
}

/* The transport that RDS_TRANSPORT names, which is auto if the variable is empty or not set. */
static int transport_from_environment(void)
{
    const char *name = secure_getenv("RDS_TRANSPORT");
    int transport = name && *name ? urds_transport_parse(name) : URDS_TRANSPORT_AUTO;

    if (transport < 0)
        return explain(transport, "RDS_TRANSPORT is set to an %s", urds_last_error());
    return transport;
}

/* A kernel socket has exactly one address. And the kernel answers pings itself, so an endpoint on
 * the ping port exists for the sake of the other transports. */
static bool may_become_kernel_socket(const struct urds_attr *attr)
{
    return !addr_is_wildcard(&attr->local) && attr->local.port != URDS_PING_PORT;
}

static const struct backend_ops *choose_backend(const struct urds_attr *attr)
{
    if (attr->transport == URDS_TRANSPORT_KERNEL)
        return &af_rds_backend;
    if (attr->flags & URDS_OPEN_KERNEL_PEERS)
        return &relayed_backend;
    if (attr->transport == URDS_TRANSPORT_AUTO && may_become_kernel_socket(attr) &&
        af_rds_has_rdma_for(&attr->local))
        return &af_rds_backend;
    return &native_backend;
}

static int open_endpoint(struct urds_endpoint **endpoint, const struct urds_attr *attr)
{
    return check_device(attr) ?: backend_open(endpoint, choose_backend(attr), attr);
}

static int open_with_default_transport(struct urds_endpoint **endpoint, struct urds_attr *attr)
{
    int transport = transport_from_environment();

    if (transport < 0)
        return transport;
    if (transport != URDS_TRANSPORT_KERNEL || may_become_kernel_socket(attr))
        attr->transport = (uint32_t)transport;

    int result = open_endpoint(endpoint, attr);

    if (result && attr->transport != URDS_TRANSPORT_AUTO)
        return explain(result, "%s (RDS_TRANSPORT chose transport %s)", urds_last_error(),
                       urds_transport_name(attr->transport));
    return result;
}

int urds_open(struct urds_endpoint **endpoint, const struct urds_attr *attr)
{
    struct urds_attr settings;

    if (!endpoint)
        return refuse_null(__func__, "a place for the endpoint");

    int result = read_attr(&settings, attr);

    if (result)
        return result;
    return settings.transport == URDS_TRANSPORT_AUTO
               ? open_with_default_transport(endpoint, &settings)
               : open_endpoint(endpoint, &settings);
}

enum urds_transport urds_transport_for(const struct urds_addr *source,
                                       const struct urds_addr *destination)
{
    if (!source || !destination) {
        refuse_null(__func__, "two addresses");
        return URDS_TRANSPORT_AUTO;
    }

    int chosen = transport_from_environment();

    /* Given auto, urds_open applies the variable itself, or reports that its value is wrong. */
    if (chosen != URDS_TRANSPORT_AUTO)
        return chosen == URDS_TRANSPORT_KERNEL ? URDS_TRANSPORT_KERNEL : URDS_TRANSPORT_AUTO;
    return af_rds_has_tcp_for(source, destination) || af_rds_has_rdma_for(source)
               ? URDS_TRANSPORT_KERNEL
               : URDS_TRANSPORT_AUTO;
}

int urds_close(struct urds_endpoint *endpoint)
{
    if (!endpoint)
        return 0;

    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;

    bool acknowledged = endpoint->ops->linger(endpoint);

    backend_destroy(endpoint);
    if (acknowledged)
        return 0;
    return explain(-ETIMEDOUT, "some messages were not acknowledged before the close; see "
                               "`rds-info --history`, or raise linger_ms");
}

static int refuse_kernel(const char *call)
{
    return explain(-EOPNOTSUPP,
                   "%s does not work with kernel RDS at either end; open the endpoint "
                   "again instead",
                   call);
}

int urds_set(struct urds_endpoint *endpoint, enum urds_setting setting, uint32_t value)
{
    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;
    if ((unsigned)setting > URDS_SET_RECEIVE_BUFFER)
        return explain(-EINVAL, "there is no setting %u", (unsigned)setting);
    if (setting == URDS_SET_TOS && value > UINT8_MAX)
        return explain(-EINVAL, "tos is %u; it must be from 0 to 255", value);
    if (setting != URDS_SET_TOS && !value)
        return explain(-EINVAL, "a buffer's size must be at least 1");
    if (!endpoint->ops->set)
        return refuse_kernel(__func__);
    endpoint->ops->set(endpoint, setting, value);
    return 0;
}

int urds_retire(struct urds_endpoint *endpoint)
{
    int result = check_endpoint(endpoint, __func__);

    if (result)
        return result;
    if (!endpoint->ops->retire)
        return refuse_kernel(__func__);
    endpoint->ops->retire(endpoint);
    return 0;
}

const struct urds_addr *urds_local(const struct urds_endpoint *endpoint)
{
    return endpoint ? &endpoint->local : NULL;
}
