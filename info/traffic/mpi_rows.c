#include "info/traffic/mpi_rows.h"

#include "common/base/clock.h"
#include "info/view/table.h"

static const char *const shape_names[SHAPES] = {"one-to-one", "one-to-all", "all-to-one",
                                                "all-to-all"};
static const char *const shape_keys[SHAPES] = {"one_to_one", "one_to_all", "all_to_one",
                                               "all_to_all"};
static const char *const reach_names[REACHES] = {"other nodes", "same node"};

static uint64_t least_bytes_of(unsigned size_class)
{
    return size_class ? UINT64_C(1) << (size_class - 1) : 0;
}

static void add_messages(struct json_object *row, const struct message_counts *counts)
{
    traffic_row_set_messages(
        row, &(struct traffic_share){{[FLOW_SENT] = message_counts_sent(counts),
                                      [FLOW_SENT_BYTES] = counts->sent_bytes,
                                      [FLOW_RECEIVED] = counts->received,
                                      [FLOW_RECEIVED_BYTES] = counts->received_bytes}});
}

static void add_counts(struct json_object *row, const struct message_counts *counts)
{
    add_messages(row, counts);
    struct json_object *sizes = jsonl_add_array(row, "sizes");
    for (unsigned size = 0; size < SIZE_CLASSES; size++) {
        if (!counts->sent_by_size[size])
            continue;
        struct json_object *entry = jsonl_add_object(sizes, NULL);
        jsonl_add_uint(entry, "min_bytes", least_bytes_of(size));
        jsonl_add_uint(entry, "sent", counts->sent_by_size[size]);
    }
}

static struct message_counts sum_of(const struct message_counts shapes[SHAPES])
{
    struct message_counts sum = {0};
    for (enum traffic_shape shape = 0; shape < SHAPES; shape++)
        message_counts_add(&sum, &shapes[shape]);
    return sum;
}

void mpi_rows_write(const struct mpi_job *job, int64_t length_ns, struct jsonl *json)
{
    for (size_t i = 0; i < job->count * REACHES; i++) {
        const struct node_record *node = &job->nodes[i / REACHES];
        const struct message_counts *shapes = node->counts[i % REACHES], sum = sum_of(shapes);
        struct json_object *row = traffic_row("mpi", (uint64_t)clock_wall_ns(), length_ns);
        jsonl_add_string(row, "source", "pmpi");
        jsonl_add_string(row, "host", node->host);
        jsonl_add_uint(row, "ranks", node->ranks);
        jsonl_add_bool(row, "on_node", i % REACHES == ON_NODE);
        add_counts(row, &sum);
        for (enum traffic_shape shape = 0; shape < SHAPES; shape++)
            add_counts(jsonl_add_object(row, shape_keys[shape]), &shapes[shape]);
        jsonl_write(json, row);
    }
}

static void add_node_rows(struct json_object *rows, const struct node_record *node,
                          enum traffic_reach reach)
{
    struct message_counts sum = sum_of(node->counts[reach]);
    for (int shape = -1; shape < SHAPES; shape++) {
        const struct message_counts *counts = shape < 0 ? &sum : &node->counts[reach][shape];
        if (shape >= 0 && !message_counts_sent(counts) && !counts->received)
            continue;
        struct json_object *row = jsonl_add_object(rows, NULL);
        jsonl_add_string(row, "host", node->host);
        jsonl_add_string(row, "part", "mpi");
        jsonl_add_string(row, "reach", reach_names[reach]);
        jsonl_add_string(row, "shape", shape < 0 ? "all" : shape_names[shape]);
        add_messages(row, counts);
    }
}

static void print_nodes(const struct mpi_job *job, const struct info_options *options)
{
    static const struct column columns[] = {
        {.heading = "Node", .key = "host", .left = true},
        {.heading = "Part", .key = "part", .left = true},
        {.heading = "With", .key = "reach", .left = true},
        {.heading = "Pattern", .key = "shape", .left = true},
        {.heading = "TxBytes", .key = "sent_bytes"},
        {.heading = "RxBytes", .key = "received_bytes"},
        {.heading = "TxMsgs", .key = "sent"},
        {.heading = "RxMsgs", .key = "received"},
        {.heading = "TxSize", .key = "sent_mean_bytes"},
        {0},
    };
    struct json_object *rows = json_object_new_array();
    for (size_t i = 0; i < job->count * REACHES; i++)
        add_node_rows(rows, &job->nodes[i / REACHES], (enum traffic_reach)(i % REACHES));
    puts("\nMPI messages:");
    layout_print_rows(columns, table_style(options), rows, stdout);
    json_object_put(rows);
}

static void add_size_rows(struct json_object *rows, const struct message_counts shapes[SHAPES],
                          enum traffic_reach reach)
{
    struct message_counts sum = sum_of(shapes);
    for (unsigned size = 0; size < SIZE_CLASSES; size++) {
        if (!sum.sent_by_size[size])
            continue;
        struct json_object *row = jsonl_add_object(rows, NULL);
        jsonl_add_string(row, "reach", reach_names[reach]);
        jsonl_add_uint(row, "least", least_bytes_of(size));
        for (enum traffic_shape shape = 0; shape < SHAPES; shape++)
            jsonl_add_uint(row, shape_keys[shape], shapes[shape].sent_by_size[size]);
    }
}

static void print_sizes(const struct mpi_job *job, const struct info_options *options)
{
    struct column columns[SHAPES + 3] = {{.heading = "With", .key = "reach", .left = true},
                                         {.heading = "MinBytes", .key = "least"}};
    struct message_counts all[REACHES][SHAPES] = {0};
    struct json_object *rows = json_object_new_array();
    for (enum traffic_shape shape = 0; shape < SHAPES; shape++)
        columns[2 + shape] =
            (struct column){.heading = shape_names[shape], .key = shape_keys[shape]};
    for (enum traffic_reach reach = 0; reach < REACHES; reach++) {
        for (size_t i = 0; i < job->count * SHAPES; i++)
            message_counts_add(&all[reach][i % SHAPES],
                               &job->nodes[i / SHAPES].counts[reach][i % SHAPES]);
        add_size_rows(rows, all[reach], reach);
    }
    puts("\nMPI messages that these nodes sent, by size:");
    layout_print_rows(columns, table_style(options), rows, stdout);
    json_object_put(rows);
}

void mpi_rows_print(const struct mpi_job *job, const struct info_options *options)
{
    print_nodes(job, options);
    print_sizes(job, options);
}
