/* A port in JSON, with the same names in rds-info's rows and in a soak's log. */
#ifndef COMMON_PORT_JSON_H
#define COMMON_PORT_JSON_H

#include "common/jsonl.h"
#include "common/ports.h"

/* Adds the link's state, layer, rate, width and speed. */
void port_json_add_link(struct json_object *object, const struct port *port);

#endif
