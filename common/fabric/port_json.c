#include "common/fabric/port_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

void port_json_add_link(struct json_object *object, const struct port *port)
{
    jsonl_add_string(object, "state", port->state);
    jsonl_add_string(object, "physical_state", port->physical_state);
    jsonl_add_string(object, "link_layer", port->link_layer);
    jsonl_add_double(object, "rate_gbps", port->rate_gbps > 0 ? port->rate_gbps : NAN);
    jsonl_add_nonzero(object, "width", port->width);
    jsonl_add_string(object, "speed", port->speed);
}

void port_json_add_identity(struct json_object *object, const struct port *port)
{
    char guid[24];

    snprintf(guid, sizeof(guid), "0x%016" PRIx64, port->guid);
    jsonl_add_string(object, "firmware", port->firmware);
    jsonl_add_string(object, "guid", port->guid ? guid : NULL);
}
