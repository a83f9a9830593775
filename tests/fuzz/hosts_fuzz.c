/* Any hosts file is refused in printable words, or gives plain names that read back the same. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/cli/hosts.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    const char *seeds[] = {"a[01-03,07],b[1-2]c[1-2]",
                           "\xef\xbb\xbf# rack\r\nn1 slots=4\r\n\"N1\";n2:8\r\n",
                           "192.0.2.[1-3] [2001:db8::1] fe80::1%ib0",
                           "#include a b\nme@n1*2 binding=user:0,1 // c\n/* d */ n2"};
    for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++)
        emit(seeds[i], strlen(seeds[i]));
}

static void require(int condition)
{
    if (!condition)
        abort();
}

static void check_reads_back(const struct hosts *hosts)
{
    char *text, error[HOSTS_ERROR_TEXT];
    size_t length;
    FILE *file = open_memstream(&text, &length);
    for (size_t i = 0; i < hosts->count; i++)
        fprintf(file, "%s\n", hosts->names[i]);
    fclose(file);

    struct hosts again;
    require(hosts_parse(text, &again, error, sizeof(error)) == 0 && again.count == hosts->count);
    for (size_t i = 0; i < hosts->count; i++)
        require(strcmp(again.names[i], hosts->names[i]) == 0);
    hosts_free(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), error[HOSTS_ERROR_TEXT] = "";
    struct hosts hosts;
    if (hosts_parse(text, &hosts, error, sizeof(error)) == 0)
        check_reads_back(&hosts);
    else
        require(error[0] && !hosts.count);
    for (const char *next = error; *next; next++)
        require(!iscntrl((unsigned char)*next));
    hosts_free(&hosts);
    free(text);
    return 0;
}
