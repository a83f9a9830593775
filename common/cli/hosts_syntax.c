#include "common/cli/hosts_syntax.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"
#include "common/base/text.h"
#include "common/cli/host_range.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS ".-_"
#define BLANKS " \t\f\v"
#define LINE_ENDS "\r\n"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Repeats count too, so that a short file cannot ask for endless work. */
#define MAX_FROM_RANGES (4 * HOSTS_MAX)
#define QUOTED_TEXT 64

/* Each function here that returns text gives NULL, or what is wrong with the current word. */

static const char out_of_memory[] = "does not fit in memory";

static uint32_t *slot_of(struct hosts_parser *parser, const char *name)
{
    uint64_t hash = hash_text(name, true);
    for (hash ^= hash >> 32;; hash++) {
        uint32_t *slot = &parser->list->seen[hash % HOST_LIST_SLOTS];
        if (!*slot || strcasecmp(parser->list->hosts->names[*slot - 1], name) == 0)
            return slot;
    }
}

static const char *add_name(struct hosts_parser *parser, const char *name)
{
    struct hosts *hosts = parser->list->hosts;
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

/* Writes the address in its one standard form, so that a repeat is recognised. */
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

/* MPICH gives a count of processes as "host:N", and Slurm as "host*N". */
static void remove_count(char *name, char mark)
{
    char *found = strchr(name, mark);
    if (found && found != name && consists_of(found + 1, DIGITS))
        *found = '\0';
}

static const char *check_name(char name[HOSTS_MAX_NAME + 1], enum word_kind *kind)
{
    remove_count(name, ':');
    remove_count(name, '*');
    if (name[0] == '^' || (name[0] == '-' && isalnum((unsigned char)name[1])))
        return "excludes a host, which is not supported; leave the host out of the list";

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

static struct text_span without_ipv6_brackets(struct text_span word)
{
    bool enclosed = word.text[0] == '[' && word.text[word.length - 1] == ']';
    return enclosed && memchr(word.text, ':', word.length)
               ? (struct text_span){word.text + 1, word.length - 2}
               : word;
}

/* Open MPI and pdsh accept "user@host". */
static struct text_span without_user(struct text_span word)
{
    size_t user = strspn(word.text, NAME_CHARACTERS);
    bool has_user =
        user + 1 < word.length && word.text[user] == '@' && isalnum((unsigned char)word.text[0]);
    return has_user ? (struct text_span){word.text + user + 1, word.length - user - 1} : word;
}

static const char *add_hosts(struct hosts_parser *parser)
{
    struct text_span word = without_ipv6_brackets(without_user(parser->word));
    struct host_range range;
    enum word_kind kind = WORD_NONE;
    const char *fault = host_range_open(&range, word.text, word.length);
    while (!fault && !range.done) {
        char name[HOSTS_MAX_NAME + 1];
        if (range.count && ++parser->list->from_ranges > MAX_FROM_RANGES)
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

/* Spreadsheets add quotes, web pages add no-break spaces, and a file that was joined from several
 * may have a byte-order mark from each. */
static size_t blank_length(const char *text)
{
    if (strncmp(text, "\xc2\xa0", 2) == 0)
        return 2;
    if (strncmp(text, BYTE_ORDER_MARK, 3) == 0)
        return 3;
    return *text && strchr(BLANKS "\"'", *text);
}

static struct text_span read_word(const char *text)
{
    const char *end = text;
    for (bool in_range = false; !strchr(LINE_ENDS "#", *end); end++) {
        if (!in_range && (strchr(",;", *end) || blank_length(end)))
            break;
        in_range = *end == '[' || (in_range && *end != ']');
    }
    return (struct text_span){text, (size_t)(end - text)};
}

static bool is_one_of(struct text_span word, const char *const *names)
{
    for (; *names; names++)
        if (strlen(*names) == word.length && strncasecmp(word.text, *names, word.length) == 0)
            return true;
    return false;
}

/* A list of CPUs, such as "user:0,2", has commas that do not separate hosts. */
static size_t cpu_list_length(const char *value)
{
    size_t length = read_word(value).length;
    while (value[length] == ',') {
        size_t item = read_word(value + length + 1).length;
        if (!item || strspn(value + length + 1, DIGITS "+-") != item)
            break;
        length += 1 + item;
    }
    return length;
}

/* Open MPI and MPICH have settings for how processes are started on a host. None of them changes
 * which hosts are listed. */
static const char *skip_setting(struct hosts_parser *parser, size_t name_length, const char *equals)
{
    static const char *const numbers[] = {
        "slots",     "max_slots", "max-slots", "slots_max", "slots-max", "cpu",       "max_cpu",
        "max-cpu",   "cpu_max",   "cpu-max",   "count",     "max_count", "max-count", "count_max",
        "count-max", "boards",    "sockets",   "cores",     "port",      NULL};
    static const char *const words[] = {"user", "username", "user_name", "user-name", NULL};
    static const char *const cpu_lists[] = {"binding", "cpu_set", "cpu-set", NULL};
    struct text_span name = {parser->word.text, name_length};
    const char *value = equals + 1 + strspn(equals + 1, BLANKS);
    size_t length = is_one_of(name, cpu_lists) ? cpu_list_length(value) : read_word(value).length;
    parser->word.length = (size_t)(value - parser->word.text) + length;
    parser->neighbour = WORD_NONE;
    if (is_one_of(name, numbers)) {
        if (!length || strspn(value, DIGITS) != length)
            return "needs a number";
    } else if (!is_one_of(name, words) && !is_one_of(name, cpu_lists)) {
        return "is not a known setting, such as slots=N";
    } else if (!length || value != equals + 1) { /* after a blank, the word could be a host */
        return "needs a value right after its =";
    }
    return parser->line_has_host ? NULL : "has no host before it";
}

static const char *take_word(struct hosts_parser *parser)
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

static void begin_line(struct hosts_parser *parser)
{
    parser->next += 1 + (parser->next[0] == '\r' && parser->next[1] == '\n');
    parser->line++;
    parser->line_has_host = parser->line_has_text = false;
    parser->neighbour = WORD_NONE;
}

/* Open MPI has the comments of C. One that is never closed would hide the rest of the list. */
static const char *skip_block_comment(struct hosts_parser *parser)
{
    const char *end = strstr(parser->next + 2, "*/");
    parser->word = (struct text_span){parser->next, 2};
    if (!end)
        return "begins a comment that never ends";
    while (parser->next < end) {
        if (strchr(LINE_ENDS, *parser->next))
            begin_line(parser);
        else
            parser->next++;
    }
    parser->next += 2;
    parser->line_has_text = true;
    return NULL;
}

static const char *take_next(struct hosts_parser *parser)
{
    const char *text = parser->next;
    if (strchr(LINE_ENDS, *text)) {
        begin_line(parser);
        return NULL;
    }
    parser->line_has_text |= strncmp(text, BYTE_ORDER_MARK, 3) != 0;
    if (*text == '#' || strncmp(text, "//", 2) == 0) {
        parser->next += strcspn(text, LINE_ENDS);
    } else if (strncmp(text, "/*", 2) == 0) {
        return skip_block_comment(parser);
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

/* In pdsh, an "#include" counts only at the start of a line, and needs no blank after it. */
static bool take_include(struct hosts_parser *parser)
{
    static const char keyword[] = "#include";
    if (parser->line_has_text || strncmp(parser->next, keyword, strlen(keyword)) != 0)
        return false;
    const char *after = parser->next + strlen(keyword), *name = after + strspn(after, BLANKS);
    parser->word = (struct text_span){name, strcspn(name, BLANKS LINE_ENDS)};
    const char *rest = name + parser->word.length;
    rest += strspn(rest, BLANKS);
    parser->has_more_words = !strchr(LINE_ENDS, *rest);
    parser->may_be_comment = name == after || (parser->has_more_words && *rest != '#');
    if (!parser->word.length)
        return false;
    parser->next += strcspn(parser->next, LINE_ENDS);
    return true;
}

void hosts_parser_explain(const struct hosts_parser *parser, const char *fault, char *error,
                          size_t size)
{
    char word[QUOTED_TEXT];
    text_safe(word, sizeof(word), parser->word.text, parser->word.length);
    snprintf(error, size, "line %zu: <%s%s> %s", parser->line, word,
             strlen(word) < parser->word.length ? "..." : "", fault);
}

int hosts_parser_run(struct hosts_parser *parser, char *error, size_t size)
{
    while (*parser->next) {
        if (take_include(parser))
            return HOSTS_INCLUDE;
        const char *fault = take_next(parser);
        if (fault) {
            hosts_parser_explain(parser, fault, error, size);
            return fault == out_of_memory ? -ENOMEM : -EINVAL;
        }
    }
    return 0;
}
