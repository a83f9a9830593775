#include "info/links/links.h"

#include "info/view/fields.h"

static const struct column columns[] = {
    {.heading = "Pid", .key = "pid"},
    {.heading = "Comm", .key = "command", .left = true},
    {.heading = "Local", .key = "local", .left = true},
    {.heading = "Remote", .key = "remote", .left = true},
    {.heading = "Tos", .key = "tos"},
    {.heading = "Trans", .key = "transport", .left = true},
    {.heading = "Device", .key = "device", .left = true},
    {.heading = "State", .key = "state", .left = true},
    {.heading = "QP", .key = "qp"},
    {.heading = "PeerQP", .key = "remote_qp"},
    {.heading = "Queued", .key = "queued"},
    {.heading = "Unacked", .key = "unacknowledged"},
    {.heading = "TxMsgs", .key = "sent"},
    {.heading = "TxBytes", .key = "sent_bytes"},
    {.heading = "RxMsgs", .key = "received"},
    {.heading = "RxBytes", .key = "received_bytes"},
    {.heading = "Resets", .key = "resets"},
    {.heading = "Note", .key = "note", .left = true, .absent = ""},
    {0},
};

/* A stopped process publishes nothing, so its state may be out of date. */
static const char *note(const struct urds_link_view *link)
{
    if (link->endpoint->stopped)
        return "process stopped";
    if (link->info.state == URDS_LINK_CONGESTED)
        return "the peer is not reading";
    if (!link_is_up(&link->info) && link->info.reason != URDS_REASON_NONE)
        return urds_reason_name(link->info.reason);
    return link->endpoint->congested ? "this process is not reading" : NULL;
}

struct json_object *link_row(const char *type, const struct urds_link_view *link)
{
    const struct urds_link_info *info = &link->info;
    struct json_object *row = jsonl_line(type);
    char text[URDS_ADDR_TEXT];

    field_owner(row, &link->endpoint->owner);
    jsonl_add_string(row, "local", urds_addr_text(&info->local, text));
    jsonl_add_string(row, "remote", urds_addr_text(&info->peer, text));
    field_ends(row, &info->local, &info->peer);
    field_path(row, &info->path);
    jsonl_add_string(row, "state", urds_link_state_name(info->state));
    jsonl_add_bool(row, "stopped", link->endpoint->stopped);
    jsonl_add_uint(row, "queued", info->queued);
    jsonl_add_uint(row, "unacknowledged", info->unacknowledged);
    jsonl_add_uint(row, "send_credits", info->send_credits);
    jsonl_add_uint(row, "receive_credits", info->receive_credits);
    jsonl_add_uint(row, "sent", info->sent);
    jsonl_add_uint(row, "sent_bytes", info->sent_bytes);
    jsonl_add_uint(row, "received", info->received);
    jsonl_add_uint(row, "received_bytes", info->received_bytes);
    jsonl_add_uint(row, "attempts", info->attempts);
    jsonl_add_uint(row, "resets", info->resets);
    field_time(row, "connected_time_s", info->connected_ns);
    field_time(row, "reset_time_s", info->reset_ns);
    field_reason(row, info->reason);
    jsonl_add_string(row, "note", note(link));
    return row;
}

static void link_rows(const struct info_report *report, enum view_id id, struct row_sink *sink)
{
    const struct urds_link_view *link;

    (void)id;
    for (size_t i = 0; (link = urds_snapshot_link(report->snapshot, i)); i++)
        sink->take(sink, link_row("link", link));
}

int show_links(struct info_report *report, enum view_id id)
{
    table_show(report, id, "Links:", columns, link_rows);
    return 0;
}
