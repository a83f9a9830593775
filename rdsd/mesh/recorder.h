/* Writes the mesh's view and its history for rds-info, and counts the resets of kernel RDS. It has
 * a thread of its own, so that a slow file system delays no probe. */
#pragma once

#include <json-c/json_object.h>

#include "rdsd/mesh/shared.h"

struct recorder {
    struct mesh_shared *shared;
    bool verbose, has_complained;
    struct json_object *history;
    bool history_is_unsaved, has_kernel;
    uint64_t kernel_resets;
    struct list_view list;
    struct mesh_view view;
    struct mesh_events events;
};

/* It must start zeroed. The history of this user's last rdsd is carried on. */
void recorder_open(struct recorder *recorder, struct mesh_shared *shared, bool verbose);
/* Call it about once a second. */
void recorder_work(struct recorder *recorder);
/* Takes the view away, and leaves the history. */
void recorder_close(struct recorder *recorder);
