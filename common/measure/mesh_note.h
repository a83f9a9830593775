/* The notes in which rdsd tells rds-info what its mesh sees. A note is a JSON array of the lines
 * that docs/reference/json.md describes. Any user can write one, so a reader trusts nothing in it.
 */
#pragma once

#include <json-c/json_object.h>
#include <stdint.h>

#define MESH_NOTE "mesh"
#define MESH_HISTORY_NOTE "mesh-history"
#define MESH_HISTORY_KEPT 512U

/* Returns 0, or -errno explained by urds_last_error. */
int mesh_note_write(const char *name, struct json_object *lines);
/* Returns the lines of a note, with only the known members, each of its right type and safe to
 * print. What is not such a line is left out. The caller frees the array. */
struct json_object *mesh_note_parse(const void *data, size_t length);
