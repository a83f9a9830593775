/* A port in JSON, with the same names in rds-info's rows and in a soak's log. */
#pragma once

#include "common/fabric/ports.h"
#include "common/output/jsonl.h"

/* Adds the link's state, layer, rate, width and speed. */
void port_json_add_link(struct json_object *object, const struct port *port);
/* Adds the firmware and the GUID. */
void port_json_add_identity(struct json_object *object, const struct port *port);
