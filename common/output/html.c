#include "common/output/html.h"

#include <string.h>

#include "common/base/text.h"

void html_text(FILE *to, const char *text, size_t most)
{
    char safe[HTML_TEXT_BYTES + 1];
    text_safe(safe, most + 1, text, HTML_TEXT_BYTES);
    for (const char *at = safe; *at; at++) {
        if (strchr("&<>\"'", *at))
            fprintf(to, "&#%d;", *at);
        else
            fputc(*at, to);
    }
    if (text[strlen(safe)])
        fputs("&hellip;", to);
}

void html_element(FILE *to, const char *tag, const char *text)
{
    fprintf(to, "<%s>", tag);
    html_text(to, text, HTML_TEXT_BYTES);
    fprintf(to, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void html_key(FILE *to, const char *class, const char *text)
{
    fprintf(to, "<span><i class=\"%s\"></i>", class);
    html_text(to, text, HTML_NAME_BYTES);
    fputs("</span> ", to);
}
