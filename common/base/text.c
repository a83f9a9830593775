#include "common/base/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* The C library calls these printable, but they make a terminal or a browser show the rest of the
 * line in another order. */
static bool sets_direction(wchar_t character)
{
    return character == 0x61c || character == 0x200e || character == 0x200f ||
           (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* The length of the printable character at the start of text, or 0. */
static size_t printable_length(const char *text, size_t length)
{
    wchar_t character;
    mbstate_t state = {0};
    size_t used = mbrtowc(&character, text, length, &state);
    return used <= length && iswprint((wint_t)character) && !sets_direction(character) ? used : 0;
}

const char *text_safe(char *safe, size_t room, const char *text, size_t length)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8);
    locale_t previous = uselocale(utf8);

    length = strnlen(text, length);
    size_t done = 0;
    while (done < length) {
        size_t printable = printable_length(text + done, length - done);
        size_t step = printable ? printable : 1;
        if (done + step >= room)
            break;
        memmove(safe + done, printable ? text + done : "?", step);
        done += step;
    }
    safe[done] = '\0';
    uselocale(previous);
    return safe;
}
