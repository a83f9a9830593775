/* The JSON document that stock releases from 2.3.9 exchange after the options block. It repeats the
 * block, and adds the options that came later. */
#pragma once

#include <json-c/json_object.h>

#include "stress/control/block.h"

/* The document of the active or the passive side. */
struct json_object *document_write(const struct block *block, bool active);
/* Takes the options that the block lacks. One that is missing keeps its value. */
void document_read(struct json_object *document, struct plan *plan);
