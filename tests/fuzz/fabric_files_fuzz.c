/* The three files of rds-info --fabric. Each is refused in printable words, or else can be used: a
 * scan is compared, audited and drawn, and reads back the same once it has been written. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/subnet/name_map.h"
#include "common/topology/inventory_json.h"
#include "info/fabric/page.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/small_subnet.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

static char *text_of(const struct inventory *inventory)
{
    struct jsonl out = {.to_log = true, .log_fd = memfd_create("scan", MFD_CLOEXEC)};

    inventory_write(inventory, &out);
    off_t length = lseek(out.log_fd, 0, SEEK_CUR);
    char *text = calloc((size_t)length + 1, 1);
    require(text && pread(out.log_fd, text, (size_t)length, 0) == length);
    close(out.log_fd);
    return text;
}

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const char *seeds[] = {"# names\r\n0x2c9 \"leaf 1\" # top\n17 bare\n",
                           "SymbolErrorCounter=10\r\n# none\nPortXmitWait = 0x10\n"};
    struct inventory subnet;

    for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++)
        emit(seeds[i], strlen(seeds[i]));
    small_subnet(&subnet);
    subnet.ports[2].counters.values[LINK_SYMBOL_ERRORS] = 12;
    char *text = text_of(&subnet);
    emit(text, strlen(text));
    free(text);
    inventory_free(&subnet);
}

static void audit_against(const struct inventory *now, const struct inventory *baseline)
{
    struct thresholds thresholds = {0};
    struct audit audit = {.inventory = now, .baseline = baseline, .thresholds = &thresholds};
    struct verdict verdict = {0};
    FILE *page = fopen("/dev/null", "we");

    require(page && audit_begin(&audit) && check_changes(&audit) && check_routes(&audit));
    check_states(&audit);
    check_counters(&audit, NULL);
    audit_conclude(&audit, &verdict);
    require(fabric_page_write(page, &audit));
    fclose(page);
    audit_free(&audit);
}

static void check_scan(const struct inventory *scan)
{
    char *text = text_of(scan), error[INVENTORY_ERROR_TEXT];
    struct inventory other;

    require(inventory_parse(text, strlen(text), &other, error, sizeof(error)) == 0);
    char *again = text_of(&other);
    require(strcmp(strchr(text, '\n'), strchr(again, '\n')) == 0);
    free(again);
    free(text);
    inventory_free(&other);
    small_subnet(&other);
    audit_against(&other, scan);
    inventory_free(&other);
}

static void check_refusal(const char *error)
{
    require(error[0] != '\0');
    for (; *error; error++)
        require(!iscntrl((unsigned char)*error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char error[INVENTORY_ERROR_TEXT] = "", *text = strndup((const char *)data, size);
    struct thresholds thresholds;
    struct inventory scan;
    struct name_map map;

    if (inventory_parse((const char *)data, size, &scan, error, sizeof(error)) == 0)
        check_scan(&scan);
    else
        check_refusal(error);
    inventory_free(&scan);
    if (name_map_parse(text, &map, error, sizeof(error)) == 0)
        require(!name_map_find(&map, 0x2c9) || name_map_find(&map, 0x2c9)[0]);
    else
        check_refusal(error);
    name_map_free(&map);
    if (thresholds_parse(text, &thresholds, error, sizeof(error)) != 0)
        check_refusal(error);
    free(text);
    return 0;
}
