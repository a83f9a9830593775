/* The JSON document that stock releases from 2.3.9 exchange after the options block. It repeats the
 * block, and adds the options that came later. */
#pragma once

#include <json-c/json_object.h>

#include "stress/control/stock_block.h"

/* The document of the active or the passive side. */
struct json_object *stock_json_write(const struct stock_block *block, bool active);
/* Takes the options that the block lacks. One that is missing keeps its value. */
void stock_json_read(struct json_object *document, struct plan *plan);
