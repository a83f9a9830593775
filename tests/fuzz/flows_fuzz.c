/* Whatever flows a peer reports, they can be judged and printed, and a link that is blamed has two
 * ends. The input is one flow a line. */
#include <json-c/json_tokener.h>
#include <stdlib.h>
#include <string.h>

#include "common/paths/path_report.h"
#include "tests/fuzz/fuzz.h"

#define HOSTS 4

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    char input[4096];
    size_t length = 0;
    for (unsigned i = 0; i < 4; i++) {
        struct flow flow = {.to = i / 2, .sent = 300, .received = 300, .is_traced = true};
        flow.outbound = (struct flow_loss){i % 2 * 15, i % 2 * 0xff};
        flow.received -= flow.outbound.count;
        for (flow.hop_count = 0; flow.hop_count < 3; flow.hop_count++)
            flow.hops[flow.hop_count].address.s6_addr[15] =
                8 * flow.hop_count + 4 * (i % 2) + 1 + i / 2;
        flow.hops[1].check = i % 2 ? HOP_LOSSY : HOP_UNCHECKED;
        struct json_object *object = json_object_new_object();
        flow_write(object, &flow);
        length += snprintf(input + length, sizeof(input) - length, "%s\n",
                           json_object_to_json_string(object));
        json_object_put(object);
    }
    emit(input, length);
}

static void read_flow(struct flows *flows, const char *text, size_t length)
{
    static struct verdict why;
    struct flow flow;
    struct json_tokener *parser = json_tokener_new();
    struct json_object *object = json_tokener_parse_ex(parser, text, (int)length);
    verdict_clear(&why);
    if (flow_read(object, &flow, &why) != verdict_passed(&why))
        abort();
    if (verdict_passed(&why) && flow.to < HOSTS && flow.subnet < 2) {
        flow.from = flow.to ^ (1 + flow.source_port % (HOSTS - 1));
        flows_put(flows, flows->count, &flow);
    }
    json_object_put(object);
    json_tokener_free(parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const hosts[HOSTS] = {"a", "b", "c", "d"};
    static FILE *nowhere;
    struct path_verdict verdict = {.names = {.hosts = hosts, .host_count = HOSTS},
                                   .subnet_count = 2,
                                   .limit = default_loss_limit};
    for (size_t at = 0, length; at < size; at += length + 1) {
        const uint8_t *end = memchr(data + at, '\n', size - at);
        length = end ? (size_t)(end - data) - at : size - at;
        read_flow(&verdict.flows, (const char *)data + at, length);
    }
    path_verdict_judge(&verdict);
    for (size_t i = 0; i < verdict.findings.count; i++) {
        const struct finding *finding = &verdict.findings.of[i];
        if (finding->kind == FINDING_LINK && !finding->candidate_count &&
            !(finding->ends[0].name && finding->ends[1].name))
            abort();
    }
    nowhere = nowhere ?: fopen("/dev/null", "w");
    path_report_print(&verdict, nowhere);
    path_verdict_free(&verdict);
    return 0;
}
