#include "common/cli/endpoint_options.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "common/base/text.h"

#define TRANSPORT_NOT_GIVEN UINT32_MAX

static const char *refuse(const char *source, const char *value, const char *choices)
{
    static char message[256];
    char safe[64];
    snprintf(message, sizeof(message), "Bad %s <%s>: use %s", source,
             text_safe(safe, sizeof(safe), value, sizeof(safe)), choices);
    return message;
}

static const char *parse_transport(struct urds_attr *attr, const char *source, const char *name)
{
    int transport = urds_transport_parse(name);
    if (transport < 0)
        return refuse(source, name, "auto, verbs, shm, tcp or kernel");
    attr->transport = (uint32_t)transport;
    return NULL;
}

static const char *parse_wait_mode(struct urds_attr *attr, const char *name)
{
    static const char *const names[] = {
        [URDS_WAIT_AUTO] = "auto", [URDS_WAIT_SPIN] = "spin", [URDS_WAIT_SLEEP] = "sleep"};
    for (uint32_t mode = 0; mode < sizeof(names) / sizeof(names[0]); mode++) {
        if (strcasecmp(name, names[mode]) == 0) {
            attr->wait_mode = mode;
            return NULL;
        }
    }
    return refuse("--wait", name, "auto, spin or sleep");
}

static const char *parse_peer(struct urds_attr *attr, const char *name)
{
    attr->flags |= URDS_OPEN_KERNEL_PEERS;
    return strcasecmp(name, "kernel") == 0 ? NULL
                                           : refuse("--peer", name, "kernel, or leave it out");
}

void endpoint_options_init(struct urds_attr *attr)
{
    *attr = (struct urds_attr){.size = sizeof(*attr), .transport = TRANSPORT_NOT_GIVEN};
}

const char *endpoint_options_parse(struct urds_attr *attr, int code, const char *argument)
{
    if (code == ENDPOINT_OPTION_TRANSPORT)
        return parse_transport(attr, "--transport", argument);
    if (code == ENDPOINT_OPTION_WAIT)
        return parse_wait_mode(attr, argument);
    if (code == ENDPOINT_OPTION_PEER)
        return parse_peer(attr, argument);
    attr->device = argument;
    return *argument ? NULL : refuse("--device", argument, "a name such as mlx5_0 or mlx5_0:1");
}

const char *endpoint_options_finish(struct urds_attr *attr)
{
    if (attr->transport != TRANSPORT_NOT_GIVEN)
        return NULL;
    attr->transport = URDS_TRANSPORT_AUTO;
    const char *name = getenv("RDS_TRANSPORT");
    return name && *name ? parse_transport(attr, "RDS_TRANSPORT", name) : NULL;
}
