/* Text in a page. Whatever came from a log or a fabric goes through here. */
#pragma once

#include <stdio.h>

#define HTML_NAME_BYTES 80U
#define HTML_TEXT_BYTES 2048U

/* Writes the text escaped, and cut to `most` bytes. `most` is at most HTML_TEXT_BYTES. */
void html_text(FILE *to, const char *text, size_t most);
/* <tag>text</tag>. The tag is ours, and may have attributes. */
void html_element(FILE *to, const char *tag, const char *text);
/* An entry of a legend: a sample of the class, and what it stands for. */
void html_key(FILE *to, const char *class, const char *text);
