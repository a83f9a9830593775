#include "common/subnet/port_info.h"

#define CAPABILITY_IS_MANAGER 0x2U
#define CAPABILITY_EXTENDED_SPEEDS 0x4000U
#define CAPABILITY_SECOND_MASK 0x8000U
#define CAPABILITY2_EXTENDED_SPEEDS_2 0x800U
#define EXTENDED_SPEEDS_DISABLED 30U
/* libibmad 35 has no names for the three fields of XDR, which share this byte. */
#define EXTENDED_SPEEDS_2_BYTE 56

/* One view of a port: what it runs at, what it supports, or what is enabled. */
struct rate_fields {
    enum MAD_FIELDS width, speed, extended, fdr10;
    uint8_t xdr;
};

static const struct rate_fields active = {IB_PORT_LINK_WIDTH_ACTIVE_F, IB_PORT_LINK_SPEED_ACTIVE_F,
                                          IB_PORT_LINK_SPEED_EXT_ACTIVE_F,
                                          IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, 0x20};
static const struct rate_fields supported = {
    IB_PORT_LINK_WIDTH_SUPPORTED_F, IB_PORT_LINK_SPEED_SUPPORTED_F,
    IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, 0x08};
static const struct rate_fields enabled = {
    IB_PORT_LINK_WIDTH_ENABLED_F, IB_PORT_LINK_SPEED_ENABLED_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
    IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, 0x01};

/* meanings gives the place in the result of each bit of the field, and ends with 0. */
static uint16_t translate(uint32_t field, const uint8_t *meanings)
{
    uint16_t set = 0;

    for (; *meanings; meanings++, field >>= 1)
        if (field & 1)
            set |= (uint16_t)(1U << *meanings);
    return set;
}

/* A switch gives the capabilities of all its ports in port 0. */
static uint32_t capabilities(ibnd_port_t *port, enum MAD_FIELDS mask)
{
    ibnd_port_t *owner = port->node->type == IB_NODE_SWITCH ? port->node->ports[0] : port;

    return owner ? mad_get_field(owner->info, 0, mask) : 0;
}

static struct link_rates decode_rates(ibnd_port_t *port, const struct rate_fields *fields)
{
    static const uint8_t widths[] = {1, 4, 8, 12, 2, 0};
    static const uint8_t speeds[] = {SPEED_SDR, SPEED_DDR, SPEED_QDR, 0};
    static const uint8_t extended_speeds[] = {SPEED_FDR, SPEED_EDR, SPEED_HDR, SPEED_NDR, 0};
    struct link_rates rates = {translate(mad_get_field(port->info, 0, fields->width), widths),
                               translate(mad_get_field(port->info, 0, fields->speed), speeds)};
    uint32_t able = capabilities(port, IB_PORT_CAPMASK_F);
    uint32_t extended = mad_get_field(port->info, 0, fields->extended);

    if (mad_get_field(port->ext_info, 0, fields->fdr10) & 1)
        rates.speeds |= 1U << SPEED_FDR10;
    if (!(able & CAPABILITY_EXTENDED_SPEEDS))
        return rates;
    if (extended != EXTENDED_SPEEDS_DISABLED)
        rates.speeds |= translate(extended, extended_speeds);
    if (able & CAPABILITY_SECOND_MASK &&
        capabilities(port, IB_PORT_CAPMASK2_F) & CAPABILITY2_EXTENDED_SPEEDS_2 &&
        port->info[EXTENDED_SPEEDS_2_BYTE] & fields->xdr)
        rates.speeds |= 1U << SPEED_XDR;
    return rates;
}

struct inventory_port port_info_decode(ibnd_port_t *port)
{
    uint32_t state = mad_get_field(port->info, 0, IB_PORT_STATE_F);
    uint32_t physical = mad_get_field(port->info, 0, IB_PORT_PHYS_STATE_F);
    struct link_rates running = decode_rates(port, &active);

    return (struct inventory_port){
        /* The one state above active is a brief pause in an active link. */
        .state = state < LINK_STATES ? state : STATE_ACTIVE,
        .physical = physical < PHYSICAL_STATES ? physical : PHYSICAL_UNKNOWN,
        .rate = link_rate_best(running, running),
        .supported = decode_rates(port, &supported),
        .enabled = decode_rates(port, &enabled),
    };
}

bool port_info_has_manager(ibnd_port_t *port)
{
    return mad_get_field(port->info, 0, IB_PORT_CAPMASK_F) & CAPABILITY_IS_MANAGER;
}
