#include "info/views.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "info/history/history.h"
#include "info/links/devices.h"
#include "info/links/links.h"
#include "info/mesh/mesh.h"
#include "info/tables/stock_tables.h"

const struct view views[VIEWS] = {
    [VIEW_IB] = {"IB transport connections", show_stock_table, true},
    [VIEW_TCP] = {"TCP transport sockets", show_stock_table, true},
    [VIEW_COUNTERS] = {"statistic counters", show_stock_table, true},
    [VIEW_SOCKETS] = {"sockets", show_stock_table, true},
    [VIEW_CONNECTIONS] = {"connections", show_stock_table, true},
    [VIEW_PATHS] = {"paths", show_paths, true},
    [VIEW_RECEIVE_QUEUE] = {"recv queue messages", show_stock_table, true},
    [VIEW_SEND_QUEUE] = {"send queue messages", show_stock_table, true},
    [VIEW_RETRANSMIT_QUEUE] = {"retransmit queue messages", show_stock_table, true},
    [VIEW_LINKS] = {"links", show_links, true},
    [VIEW_DEVICES] = {"devices", show_devices, false},
    [VIEW_MESH] = {"mesh", show_mesh, false},
    [VIEW_HISTORY] = {"history", show_history, true},
};

/* Returns NULL if no view needs a snapshot, or if it fails, and then urds_last_error says why. */
static struct urds_snapshot *take_snapshot(const struct info_options *options)
{
    struct urds_snapshot *snapshot = NULL;
    bool needed = false;

    for (int id = 0; id < VIEWS; id++)
        needed |= options->views[id] && views[id].needs_snapshot;
    if (!needed || urds_snapshot_take(&snapshot) != 0)
        return NULL;
    report_new_warnings(NULL, snapshot);
    return snapshot;
}

/* Returns NULL, or the reason why the view could not be shown. */
static const char *show(struct info_report *report, enum view_id id)
{
    if (views[id].needs_snapshot && !report->snapshot)
        return urds_last_error();
    int error = views[id].show(report, id);
    return error ? strerror(-error) : NULL;
}

int views_show(const struct info_options *options)
{
    struct urds_snapshot *snapshot = take_snapshot(options);
    struct info_report report = {options, snapshot, {.to_stdout = options->json}};
    int status = EXIT_SUCCESS;

    for (enum view_id id = 0; id < VIEWS; id++) {
        const char *failure = options->views[id] ? show(&report, id) : NULL;

        if (failure) {
            warnx("Unable to get statistics to process the \"%s\" info request: %s",
                  views[id].subject, failure);
            status = EXIT_FAILURE;
        }
    }
    urds_snapshot_free(snapshot);
    return jsonl_close(&report.json) ? EXIT_FAILURE : status;
}
