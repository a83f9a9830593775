#include "common/cli/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "common/cli/host_range.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS ".-_"
#define SEEN_SLOTS (2 * HOSTS_MAX)
/* Repeats count too, so that a short file cannot ask for endless work. */
#define MAX_FROM_RANGES (4 * HOSTS_MAX)
#define QUOTED_TEXT 64

struct word {
    const char *text;
    size_t length;
};

enum word_kind {
    WORD_NONE,
    WORD_ADDRESS,
    WORD_NUMBERED_NAME,
    WORD_PLAIN_NAME,
};

struct parser {
    struct hosts *hosts;
    const char *next;
    size_t line, from_ranges;
    bool line_has_host;
    enum word_kind neighbour;  /* the last host, if only blanks have come since */
    struct word word;          /* the one at hand */
    uint32_t seen[SEEN_SLOTS]; /* a hash table of places in hosts, from 1 */
};

static const char out_of_memory[] = "does not fit in memory";

static uint32_t *slot_of(struct parser *parser, const char *name)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (const char *next = name; *next; next++)
        hash = (hash ^ (uint32_t)tolower((unsigned char)*next)) * 16777619U;
    for (hash ^= hash >> 15;; hash++) {
        uint32_t *slot = &parser->seen[hash % SEEN_SLOTS];
        if (!*slot || strcasecmp(parser->hosts->names[*slot - 1], name) == 0)
            return slot;
    }
}

static const char *add_name(struct parser *parser, const char *name)
{
    struct hosts *hosts = parser->hosts;
    uint32_t *slot = slot_of(parser, name);
    if (*slot)
        return NULL;
    if (hosts->count == HOSTS_MAX)
        return "takes the list past the limit of 16384 hosts";
    if (!(hosts->names[hosts->count] = strdup(name)))
        return out_of_memory;
    *slot = (uint32_t)++hosts->count;
    return NULL;
}

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* Writes the address in its one standard form, so that a repeat is seen to be one. */
static const char *standardize_ipv6(char name[HOSTS_MAX_NAME + 1])
{
    char zone[QUOTED_TEXT];
    char *percent = strchrnul(name, '%');
    if (*percent && (strlen(percent) >= sizeof(zone) || !consists_of(percent + 1, NAME_CHARACTERS)))
        return "has no interface name after its %";
    memcpy(zone, percent, strlen(percent) + 1);
    *percent = '\0';

    struct in6_addr ip;
    if (inet_pton(AF_INET6, name, &ip) != 1)
        return "is neither a host name nor an IPv6 address";
    inet_ntop(AF_INET6, &ip, name, INET6_ADDRSTRLEN);
    memcpy(name + strlen(name), zone, strlen(zone) + 1);
    return NULL;
}

static const char *check_name(char name[HOSTS_MAX_NAME + 1], enum word_kind *kind)
{
    char *colon = strchr(name, ':');
    if (colon && colon != name && consists_of(colon + 1, DIGITS))
        *colon = '\0'; /* MPICH's count of processes */

    *kind = WORD_ADDRESS;
    if (strchr(name, ':'))
        return standardize_ipv6(name);
    /* The resolver would take "4" for 0.0.0.4, and "192.0.2.010" for 192.0.2.8. */
    if (consists_of(name, DIGITS "."))
        return inet_pton(AF_INET, name, &(struct in_addr){0}) == 1
                   ? NULL
                   : "is not an IPv4 address: that is four numbers to 255, with no leading zeros";

    *kind = strpbrk(name, DIGITS) ? WORD_NUMBERED_NAME : WORD_PLAIN_NAME;
    if (!consists_of(name, NAME_CHARACTERS) || !isalnum((unsigned char)name[0]) ||
        strstr(name, ".."))
        return "is not a host name or an address; begin a comment with #";
    return NULL;
}

/* "node1 node2" is two hosts. "Rack A" is a title, and "192.0.2.1 node1" is probably one host. */
static const char *check_neighbour(enum word_kind neighbour, enum word_kind kind)
{
    if (neighbour == WORD_NONE || (neighbour == kind && kind != WORD_PLAIN_NAME))
        return NULL;
    if (neighbour == WORD_ADDRESS || kind == WORD_ADDRESS)
        return "may be another host or the same one; keep the name or the address, or put a comma "
               "between two hosts";
    return "follows another word; put a comma between hosts, or begin a title with #";
}

static struct word without_ipv6_brackets(struct word word)
{
    bool enclosed = word.text[0] == '[' && word.text[word.length - 1] == ']';
    return enclosed && memchr(word.text, ':', word.length)
               ? (struct word){word.text + 1, word.length - 2}
               : word;
}

static const char *add_hosts(struct parser *parser)
{
    struct word word = without_ipv6_brackets(parser->word);
    struct host_range range;
    enum word_kind kind = WORD_NONE;
    const char *fault = host_range_open(&range, word.text, word.length);
    while (!fault && !range.done) {
        char name[HOSTS_MAX_NAME + 1];
        if (range.count && ++parser->from_ranges > MAX_FROM_RANGES)
            return "takes the ranges past the limit of 65536 names, repeats included";
        if (!(fault = host_range_next(&range, name)) && !(fault = check_name(name, &kind)))
            fault = add_name(parser, name);
    }
    if (!fault)
        fault = check_neighbour(parser->neighbour, kind);
    parser->neighbour = kind;
    parser->line_has_host = true;
    return fault;
}

/* Spreadsheets add quotes, web pages no-break spaces, and each joined file its byte-order mark. */
static size_t blank_length(const char *text)
{
    if (strncmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        return 3;
    return *text && strchr(" \t\"'", *text);
}

static struct word read_word(const char *text)
{
    const char *end = text;
    for (bool in_range = false; !strchr("\r\n#", *end); end++) {
        if (!in_range && (strchr(",;", *end) || blank_length(end)))
            break;
        in_range = *end == '[' || (in_range && *end != ']');
    }
    return (struct word){text, (size_t)(end - text)};
}

static bool is_slot_setting(const char *name, size_t length)
{
    static const char *const names[] = {"slots", "max_slots", "max-slots", "cpu", "count"};
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
        if (strlen(names[i]) == length && strncasecmp(name, names[i], length) == 0)
            return true;
    return false;
}

/* Open MPI's, which say nothing that we need: there is one rank to a host. */
static const char *skip_setting(struct parser *parser, size_t name_length, const char *equals)
{
    const char *value = equals + 1 + strspn(equals + 1, " \t");
    size_t value_length = read_word(value).length;
    parser->word.length = (size_t)(value - parser->word.text) + value_length;
    parser->neighbour = WORD_NONE;
    if (!is_slot_setting(parser->word.text, name_length))
        return "is not a known setting, such as slots=N";
    if (!value_length || strspn(value, DIGITS) != value_length)
        return "needs a number";
    return parser->line_has_host ? NULL : "has no host before it";
}

static const char *take_word(struct parser *parser)
{
    const char *text = parser->next;
    size_t name_length = strspn(text, NAME_CHARACTERS);
    const char *after = text + name_length + strspn(text + name_length, " \t");
    parser->word = read_word(text);
    const char *fault =
        *after == '=' ? skip_setting(parser, name_length, after) : add_hosts(parser);
    parser->next += parser->word.length;
    return fault;
}

static const char *take_next(struct parser *parser)
{
    const char *text = parser->next;
    if (*text == '\r' || *text == '\n') {
        parser->next += 1 + (text[0] == '\r' && text[1] == '\n');
        parser->line++;
        parser->line_has_host = false;
        parser->neighbour = WORD_NONE;
    } else if (*text == '#') {
        parser->next += strcspn(text, "\r\n");
    } else if (*text == ',' || *text == ';') {
        parser->next++;
        parser->neighbour = WORD_NONE;
    } else if (blank_length(text)) {
        parser->next += blank_length(text);
    } else {
        return take_word(parser);
    }
    return NULL;
}

static int parse(struct parser *parser, char *error, size_t size)
{
    const char *fault = NULL;
    while (*parser->next && !fault)
        fault = take_next(parser);
    if (fault) {
        char word[QUOTED_TEXT];
        text_safe(word, sizeof(word), parser->word.text, parser->word.length);
        snprintf(error, size, "line %zu: <%s%s> %s", parser->line, word,
                 strlen(word) < parser->word.length ? "..." : "", fault);
        return fault == out_of_memory ? -ENOMEM : -EINVAL;
    }
    if (!parser->hosts->count)
        snprintf(error, size, "no host is listed");
    return parser->hosts->count ? 0 : -EINVAL;
}

static int fail_with(int number, char *error, size_t size)
{
    snprintf(error, size, "%s", strerror(number));
    return -number;
}

int hosts_parse(const char *text, struct hosts *hosts, char *error, size_t size)
{
    *hosts = (struct hosts){.names = calloc(HOSTS_MAX, sizeof(char *))};
    struct parser *parser = calloc(1, sizeof(*parser));
    int result;
    if (parser && hosts->names) {
        parser->hosts = hosts;
        parser->next = text;
        parser->line = 1;
        result = parse(parser, error, size);
    } else {
        result = fail_with(ENOMEM, error, size);
    }
    free(parser);
    if (result < 0)
        hosts_free(hosts);
    return result;
}

/* text is zeros, to one byte past the limit. The file may be a pipe, and so has no known size. */
static int read_text(const char *path, char *text, char *error, size_t size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_with(errno, error, size);
    size_t length = fread(text, 1, HOSTS_MAX_FILE + 1, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return fail_with(failure, error, size);
    if (length > HOSTS_MAX_FILE) {
        snprintf(error, size, "larger than the limit of %u MiB", HOSTS_MAX_FILE >> 20);
        return -EFBIG;
    }
    if (strlen(text) == length)
        return 0;
    snprintf(error, size, "has NUL bytes, as UTF-16 and binary files do; save it as UTF-8 text");
    return -EINVAL;
}

int hosts_read(const char *path, struct hosts *hosts, char *error, size_t size)
{
    char cause[HOSTS_ERROR_TEXT], safe_path[PATH_MAX];
    *hosts = (struct hosts){0};
    char *text = calloc(HOSTS_MAX_FILE + 1, 1);
    int result = text ? read_text(path, text, cause, sizeof(cause))
                      : fail_with(ENOMEM, cause, sizeof(cause));
    if (result == 0)
        result = hosts_parse(text, hosts, cause, sizeof(cause));
    free(text);
    if (result < 0)
        snprintf(error, size, "hosts file %s: %s",
                 text_safe(safe_path, sizeof(safe_path), path, SIZE_MAX), cause);
    return result;
}

void hosts_free(struct hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++)
        free(hosts->names[i]);
    free(hosts->names);
    *hosts = (struct hosts){0};
}
