#include "common/cli/endpoint_options.h"

#include <stdlib.h>
#include <strings.h>

#include "common/base/text.h"

#define TRANSPORT_NOT_GIVEN UINT32_MAX

static bool set_transport(struct urds_attr *attr, const char *name)
{
    int transport = urds_transport_parse(name);
    if (transport >= 0)
        attr->transport = (uint32_t)transport;
    return transport >= 0;
}

bool endpoint_read_transport(struct option_parser *parser, void *member)
{
    return set_transport(member, parser->value);
}

bool endpoint_read_device(struct option_parser *parser, void *member)
{
    struct urds_attr *attr = member;
    attr->device = parser->value;
    return parser->value[0] != '\0';
}

bool endpoint_read_wait_mode(struct option_parser *parser, void *member)
{
    static const char *const names[] = {
        [URDS_WAIT_AUTO] = "auto", [URDS_WAIT_SPIN] = "spin", [URDS_WAIT_SLEEP] = "sleep"};
    struct urds_attr *attr = member;
    for (uint32_t mode = 0; mode < sizeof(names) / sizeof(names[0]); mode++) {
        if (strcasecmp(parser->value, names[mode]) == 0) {
            attr->wait_mode = mode;
            return true;
        }
    }
    return false;
}

bool endpoint_read_peer(struct option_parser *parser, void *member)
{
    struct urds_attr *attr = member;
    attr->flags |= URDS_OPEN_KERNEL_PEERS;
    return strcasecmp(parser->value, "kernel") == 0;
}

void endpoint_options_init(struct urds_attr *attr)
{
    *attr = (struct urds_attr){.size = sizeof(*attr), .transport = TRANSPORT_NOT_GIVEN};
}

const char *endpoint_options_finish(struct urds_attr *attr)
{
    static char complaint[256];
    /* The option overrides the variable, which the library would otherwise apply to auto. */
    if (attr->transport == URDS_TRANSPORT_AUTO)
        unsetenv("RDS_TRANSPORT");
    if (attr->transport != TRANSPORT_NOT_GIVEN)
        return NULL;
    attr->transport = URDS_TRANSPORT_AUTO;
    const char *name = getenv("RDS_TRANSPORT");
    if (!name || !*name || set_transport(attr, name))
        return NULL;

    char safe[64];
    snprintf(complaint, sizeof(complaint), "Bad RDS_TRANSPORT <%s>: use " ENDPOINT_TRANSPORTS,
             text_safe(safe, sizeof(safe), name, sizeof(safe)));
    return complaint;
}
