/* The titles and columns of the stock rds-info. Scripts read these by position, so nothing may be
 * added. Several columns have figures only in the kernel's rows. */
#include "info/tables/stock_tables.h"

#include <time.h>

#include "common/output/json_read.h"
#include "info/tables/stock_rows.h"

#define COLUMN(text, member, size, ...)                                                            \
    {                                                                                              \
        .heading = (text), .key = (member), .width = (size), __VA_ARGS__                           \
    }
#define LOCAL_ADDR COLUMN("LocalAddr", "local_addr", WIDTH_ADDRESS)
#define REMOTE_ADDR COLUMN("RemoteAddr", "remote_addr", WIDTH_ADDRESS)
#define LOCAL_PORT COLUMN("LPort", "local_port", 5)
#define REMOTE_PORT COLUMN("RPort", "remote_port", 5)
#define TOS COLUMN("Tos", "tos", 4)

static void as_kib(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%.2f", (double)value_uint(value) / 1024);
}

static void as_whole_number(struct json_object *value, char text[CELL_TEXT])
{
    snprintf(text, CELL_TEXT, "%.0f", json_object_get_double(value));
}

static void as_stock_time(struct json_object *value, char text[CELL_TEXT])
{
    time_t seconds = (time_t)json_object_get_double(value);
    struct tm parts = {0};

    localtime_r(&seconds, &parts);
    strftime(text, CELL_TEXT, "%D %H:%M:%S %Z", &parts);
}

/* Stock joins the extra columns with no space, so each is one narrower here than there. */
static const struct column ib_columns[] = {
    LOCAL_ADDR,
    REMOTE_ADDR,
    TOS,
    COLUMN("SL", "sl", 3),
    COLUMN("LocalDev", "gid", 32, .absent = "::"),
    COLUMN("RemoteDev", "remote_gid", 32, .absent = "::"),
    COLUMN("SrcQPNo", "qp", 10),
    COLUMN("DstQPNo", "remote_qp", 10),
    COLUMN("Cache Allocs", "cache_allocs", 14, .extra = "cache_allocs"),
    COLUMN("Recv_alloc_ctr", "receive_allocs", 14, .extra = "recv_alloc_ctr"),
    COLUMN("Recv_free_ctr", "receive_frees", 14, .extra = "recv_free_ctr"),
    COLUMN("Send_alloc_ctr", "send_allocs", 14, .extra = "send_alloc_ctr"),
    COLUMN("Send_free_ctr", "send_frees", 14, .extra = "send_free_ctr"),
    COLUMN("Send_bytes KiB", "sent_bytes", 15, .extra = "send_bytes", .format = as_kib),
    COLUMN("Recv_bytes KiB", "received_bytes", 15, .extra = "recv_bytes", .format = as_kib),
    COLUMN("R_read_bytes KiB", "read_bytes", 18, .extra = "r_read_bytes", .format = as_kib),
    COLUMN("R_write_bytes KiB", "written_bytes", 18, .extra = "r_write_bytes", .format = as_kib),
    COLUMN("Tx_poll_ts_ms", "send_poll_ms", 14, .extra = "tx_poll_ts"),
    COLUMN("Rx_poll_ts_ms", "receive_poll_ms", 14, .extra = "rx_poll_ts"),
    COLUMN("Tx_poll_cnt", "send_polls", 14, .extra = "tx_poll_cnt"),
    COLUMN("Rx_poll_cnt", "receive_polls", 14, .extra = "rx_poll_cnt"),
    COLUMN("Scq_vector", "send_vector", 14, .extra = "scq_vector"),
    COLUMN("Rcq_vector", "receive_vector", 14, .extra = "rcq_vector"),
    {0},
};

static const struct column tcp_columns[] = {
    LOCAL_ADDR,
    LOCAL_PORT,
    REMOTE_ADDR,
    REMOTE_PORT,
    COLUMN("HdrRemain", "header_remaining_bytes", 10),
    COLUMN("DataRemain", "data_remaining_bytes", 10),
    COLUMN("SentNxt", "sent_next", 10),
    COLUMN("ExpectUna", "expected_unacknowledged", 10),
    COLUMN("SeenUna", "seen_unacknowledged", 10),
    {0},
};

static const struct column counter_columns[] = {
    COLUMN("CounterName", "name", 32),
    COLUMN("Value", "value", 16),
    {0},
};

static const struct column socket_columns[] = {
    COLUMN("BoundAddr", "local_addr", WIDTH_ADDRESS),
    COLUMN("BPort", "local_port", 5),
    COLUMN("ConnAddr", "remote_addr", WIDTH_ADDRESS),
    COLUMN("CPort", "remote_port", 5),
    COLUMN("SndBuf", "send_buffer_bytes", 10),
    COLUMN("RcvBuf", "receive_buffer_bytes", 10),
    COLUMN("Inode", "inode", 8),
    COLUMN("Cong", "congested", 8, .absent = "-1", .format = as_whole_number),
    COLUMN("Pid", "pid", 10, .absent = ""),
    COLUMN("Comm", "command", 16),
    {0},
};

static const struct column connection_columns[] = {
    LOCAL_ADDR,
    REMOTE_ADDR,
    TOS,
    COLUMN("NextTX", "next_tx", 16),
    COLUMN("NextRX", "next_rx", 16),
    COLUMN("Flgs", "flags", 4),
    {0},
};

static const struct column message_columns[] = {
    LOCAL_ADDR,
    LOCAL_PORT,
    REMOTE_ADDR,
    REMOTE_PORT,
    TOS,
    COLUMN("Seq", "sequence", 16),
    COLUMN("Bytes", "bytes", 10),
    {0},
};

static const struct column path_owner_columns[] = {
    LOCAL_ADDR, REMOTE_ADDR, TOS, COLUMN("Trans", "stock_transport", 7), {0},
};

#define PATH_TIME .left = true, .absent = "---", .format = as_stock_time

static const struct column path_columns[] = {
    COLUMN("P", "index", 4, .left = true),
    COLUMN("Connected@", "connected_time_s", 24, PATH_TIME),
    COLUMN("Attempt@", "attempt_time_s", 24, PATH_TIME),
    COLUMN("Reset@", "reset_time_s", 24, PATH_TIME),
    COLUMN("Attempts", "attempts", 10, .left = true),
    COLUMN("RDS", "flags", 6, .left = true),
    COLUMN("Down(Secs)", "down_s", 11, .left = true, .absent = "---", .format = as_whole_number),
    COLUMN("Reason", "stock_reason", 6, .left = true, .absent = "--"),
    {0},
};

int show_stock_table(struct info_report *report, enum view_id id)
{
    static const struct {
        const char *title;
        const struct column *columns;
    } tables[STOCK_VIEWS] = {
        [VIEW_IB] = {"RDS IB Connections:", ib_columns},
        [VIEW_TCP] = {"TCP Connections:", tcp_columns},
        [VIEW_COUNTERS] = {"Counters:", counter_columns},
        [VIEW_SOCKETS] = {"RDS Sockets:", socket_columns},
        [VIEW_CONNECTIONS] = {"RDS Connections:", connection_columns},
        [VIEW_RECEIVE_QUEUE] = {"Receive Message Queue:", message_columns},
        [VIEW_SEND_QUEUE] = {"Send Message Queue:", message_columns},
        [VIEW_RETRANSMIT_QUEUE] = {"Retransmit Message Queue:", message_columns},
    };

    return table_show(report, id, tables[id].title, tables[id].columns, stock_rows);
}

struct path_sink {
    struct row_sink sink; /* first, so that a pointer to it can be cast to the whole */
    struct layout owner, path;
    bool begun;
};

/* A connection's paths follow one another, from index 0. */
static void print_path(struct row_sink *sink, struct json_object *row)
{
    struct path_sink *paths = (struct path_sink *)sink;

    if (json_object_get_int(json_object_object_get(row, "index")) == 0) {
        fputs(paths->begun ? "\n\t" : "\t", stdout);
        layout_print(&paths->owner, NULL, stdout);
        putchar('\t');
        layout_print(&paths->owner, row, stdout);
        putchar('\n');
        layout_print(&paths->path, NULL, stdout);
    }
    layout_print(&paths->path, row, stdout);
    paths->begun = true;
    json_object_put(row);
}

int show_paths(struct info_report *report, enum view_id id)
{
    struct path_sink paths = {.sink.take = print_path};

    if (report->options->json)
        return table_write_json(report, id, stock_rows);
    layout_init(&paths.owner, path_owner_columns, table_style(report->options));
    layout_init(&paths.path, path_columns, table_style(report->options));
    puts("\nRDS Paths:");
    stock_rows(report, id, &paths.sink);
    return paths.sink.error;
}
