/* Records of any length from the kernel's tables become rows whose text is safe to print.
 * An input is the table, the family, the number of records less one, and then the records. */
#include <stdlib.h>
#include <string.h>

#include "info/tables/kernel_rows.h"
#include "rds/backend/af_rds/records.h"
#include "tests/fuzz/fuzz.h"

#define PREFIX 3
#define TABLES (URDS_KERNEL_RETRANSMIT_QUEUE + 1)
#define LONGEST_RECORD 200

/* Only the kernel has an encoder. Any bytes are a record, and these fill every text field. */
void fuzz_seeds(void (*emit)(const void *, size_t))
{
    uint8_t input[PREFIX + LONGEST_RECORD];

    memset(input, 'a', sizeof(input));
    input[2] = 0;
    for (input[0] = 0; input[0] < TABLES; input[0]++)
        for (input[1] = 0; input[1] < 2; input[1]++)
            emit(input, sizeof(input));
}

static void check_text(const char *text, size_t room)
{
    if (!memchr(text, 0, room))
        abort();
    for (; *text; text++)
        if (*text < ' ' || *text > '~')
            abort();
}

static void check_row(const struct urds_kernel_row *row, void *context)
{
    enum urds_kernel_table which = *(enum urds_kernel_table *)context;

    if (which == URDS_KERNEL_CONNECTIONS || which == URDS_KERNEL_PATHS)
        check_text(row->connection.transport, sizeof(row->connection.transport));
    if (which == URDS_KERNEL_COUNTERS)
        check_text(row->counter.name, sizeof(row->counter.name));
    else
        json_object_put(kernel_row((enum view_id)which, row));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size <= PREFIX || size - PREFIX <= data[2])
        return 0;

    enum urds_kernel_table which = data[0] % TABLES;
    struct kernel_table table = {.count = data[2] + 1U};

    /* A copy of exactly that size, so that a read past the last record is seen. */
    table.record_size = (size - PREFIX) / table.count;
    table.records = malloc(table.count * table.record_size);
    if (!table.records)
        abort();
    memcpy(table.records, data + PREFIX, table.count * table.record_size);
    kernel_visit(which, data[1] & 1, &table, check_row, &which);
    free(table.records);
    return 0;
}
