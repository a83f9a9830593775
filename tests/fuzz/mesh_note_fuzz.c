/* Any note gives only lines that are safe to print, and findings can be made from them. */
#include <ctype.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "common/measure/mesh_note.h"
#include "common/output/json_read.h"
#include "info/mesh/findings.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    static const char note[] =
        "[{\"type\":\"mesh\",\"name\":\"a\",\"time_s\":9,\"hosts\":4},"
        "{\"type\":\"mesh_path\",\"peer\":\"b\",\"port\":\"p\",\"state\":\"up\",\"rtt_us\":2.5},"
        "{\"type\":\"mesh_path\",\"peer\":\"c\",\"port\":\"q\",\"state\":\"no_answer\",\"since_s\":"
        "3},"
        "{\"type\":\"mesh_path\",\"peer\":\"d\",\"state\":\"local_fault\",\"detail\":\"gone\"},"
        "{\"type\":\"mesh_event\",\"event\":\"down\",\"text\":\"down\"}]";
    emit(note, strlen(note));
}

static void check_line(struct json_object *line)
{
    json_object_object_foreach(line, key, value) {
        (void)key;
        for (const char *next = value_string(value); *next; next++)
            if (iscntrl((unsigned char)*next))
                abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct json_object *lines = mesh_note_parse(data, size);
    struct findings findings = {0};
    if (value_length(lines) > MESH_HISTORY_KEPT)
        abort();
    for (size_t i = 0; i < value_length(lines); i++)
        check_line(value_item(lines, i));
    if (value_length(lines))
        mesh_find_faults(lines, &findings);
    findings_free(&findings);
    json_object_put(lines);
    return 0;
}
