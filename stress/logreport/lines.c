/* A log may have any line ends, a byte-order mark, blanks and quoted numbers. Its lines may lack
 * `writer`, `host` or `rtt_histogram`. A line that is nested too deeply counts as cut. */
#include "stress/logreport/lines.h"

#include <errno.h>
#include <string.h>

#define MAX_LINE_BYTES (8U << 20) /* not counting its pairs */
#define MAX_LINE_COST (128U << 20)
#define MAX_DEPTH 16
/* What json-c allocates, rounded up. */
#define CONTAINER_COST 800U
#define VALUE_COST 100U

static const char byte_order_mark[] = "\xef\xbb\xbf";
static const char pairs_key[] = "\"pairs\":[";

struct scan {
    size_t length, cost;
    size_t pairs_at, cost_before_pairs; /* while inside the pairs: where their text begins */
    long depth;
    bool quoted, escaped, damaged;
};

bool lines_open(struct lines *lines, FILE *file, struct budget *budget)
{
    static char text[MAX_LINE_BYTES]; /* only what a line fills is ever in memory */
    *lines = (struct lines){
        .file = file, .budget = budget, .tokener = json_tokener_new_ex(MAX_DEPTH), .text = text};
    if (!lines->tokener)
        budget->exceeded = "out of memory";
    return !budget->exceeded;
}

void lines_close(struct lines *lines)
{
    if (lines->tokener)
        json_tokener_free(lines->tokener);
}

/* NULL unless the text is one object and nothing else. */
static struct json_object *parse(struct lines *lines, const char *text, size_t length)
{
    json_tokener_reset(lines->tokener);
    struct json_object *value = json_tokener_parse_ex(lines->tokener, text, (int)length);
    if (json_object_is_type(value, json_type_object) &&
        (size_t)lines->tokener->char_offset == length) /* json-c 0.13 has no accessor for it */
        return value;
    json_object_put(value);
    return NULL;
}

static void take_pair(struct lines *lines, struct scan *scan, struct log_line *line)
{
    size_t length = scan->length - scan->pairs_at;
    if (length && !scan->damaged) {
        struct json_object *pair = parse(lines, lines->text + scan->pairs_at, length);
        scan->damaged = !pair;
        if (pair)
            pairs_add(&line->pairs, pair, lines->budget);
        json_object_put(pair);
    }
    scan->length = scan->pairs_at;
    scan->cost = scan->cost_before_pairs;
}

static bool ends_with(const struct lines *lines, const struct scan *scan, const char *end)
{
    size_t length = strlen(end);
    return scan->length >= length && memcmp(lines->text + scan->length - length, end, length) == 0;
}

static void scan_structure(struct lines *lines, struct scan *scan, struct log_line *line, char byte)
{
    if (byte == ' ' || byte == '\t' || byte == '\0') /* a crash can leave zeros in a file */
        return;
    if (scan->pairs_at && scan->depth == 2 && (byte == ',' || byte == ']')) {
        take_pair(lines, scan, line);
        if (byte == ',')
            return;
        scan->pairs_at = 0;
    }
    lines->text[scan->length++] = byte;
    scan->quoted = byte == '"';
    scan->cost += byte == ',' ? VALUE_COST : 0;
    if (byte == '{' || byte == '[') {
        scan->depth++;
        scan->cost += CONTAINER_COST;
    } else if (byte == '}' || byte == ']') {
        scan->depth--;
    }
    if (byte == '[' && scan->depth == 2 && ends_with(lines, scan, pairs_key)) {
        scan->pairs_at = scan->length;
        scan->cost_before_pairs = scan->cost;
    }
    if (scan->length == strlen(byte_order_mark) && ends_with(lines, scan, byte_order_mark))
        scan->length = 0;
}

/* Returns false at the end of the file. Zeros are counted, or /dev/zero would never end. */
static bool scan_line(struct lines *lines, struct scan *scan, struct log_line *line)
{
    int byte = getc_unlocked(lines->file);
    if (byte == '\n' && lines->ended_by == '\r')
        byte = getc_unlocked(lines->file);
    if (byte == EOF) {
        lines->error = ferror(lines->file) ? errno : 0;
        return false;
    }
    lines->number++;
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(lines->file)) {
        if (scan->length == MAX_LINE_BYTES || ++scan->cost > MAX_LINE_COST)
            lines->budget->exceeded = "the line is too large for a log: the limit is 8 MiB or "
                                      "about 100,000 objects, not counting its pairs";
        if (lines->budget->exceeded)
            return false;
        if (!scan->quoted) {
            scan_structure(lines, scan, line, (char)byte);
            continue;
        }
        lines->text[scan->length++] = (char)byte;
        scan->quoted = scan->escaped || byte != '"';
        scan->escaped = !scan->escaped && byte == '\\';
    }
    lines->ended_by = byte;
    return true;
}

enum line_kind lines_next(struct lines *lines, struct log_line *line)
{
    struct scan scan;
    bool read;
    *line = (struct log_line){0};
    do {
        scan = (struct scan){0};
        read = !lines->budget->exceeded && scan_line(lines, &scan, line);
    } while (read && !scan.length);

    line->cost = scan.cost;
    line->record = read && !scan.damaged ? parse(lines, lines->text, scan.length) : NULL;
    if (line->record)
        return LINE_RECORD;
    pairs_free(line->pairs);
    line->pairs = NULL;
    if (!read)
        return LINE_END;
    /* A record behind other text, such as a launcher's prefix, may hold a failure. */
    bool has_record = lines->text[0] == '{' || memmem(lines->text, scan.length, "{\"", 2);
    return has_record ? LINE_DAMAGED : LINE_FOREIGN;
}
