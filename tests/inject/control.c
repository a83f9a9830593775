/* Tampers with what one side writes to its control connection. */
#include <sys/socket.h>

#include "common/base/clock.h"
#include "stress/control/channel.h"
#include "stress/control/stock_block.h"
#include "tests/inject/inject.h"

#define MUTE_NS (4 * NS_PER_S)

ssize_t __real_send(int fd, const void *bytes, size_t length, int flags);

static void *find(const void *bytes, size_t length, const char *text)
{
    return memmem(bytes, length, text, strlen(text));
}

static void replace_last_character(void *bytes, size_t length, const char *text, char with)
{
    char *found = find(bytes, length, text);
    if (found)
        found[strlen(text) - 1] = with;
}

static ssize_t send_as_another_version(int fd, const void *bytes, size_t length, int flags)
{
    static char copy[2 * CHANNEL_MAX_MESSAGE];
    memcpy(copy, bytes, length);
    replace_last_character(copy, length, "\"protocol\":1", '9');
    replace_last_character(copy, length, "\"version\":\"0", '7');
    return __real_send(fd, copy, length, flags);
}

static ssize_t send_garbled(int fd, const void *bytes, size_t length, int flags)
{
    static char copy[2 * CHANNEL_MAX_MESSAGE];
    memcpy(copy, bytes, length);
    replace_last_character(copy, length, "{\"type\":", ']');
    return __real_send(fd, copy, length, flags);
}

static ssize_t send_as_stock(int fd, const void *bytes, size_t length, int flags)
{
    struct stock_block block;
    uint8_t copy[BLOCK_MAX_SIZE + 1] = {0};
    size_t size = block_decode(&block, bytes, length, length == sizeof(copy));
    if (size + 1 != length || !size || block.mark != BLOCK_MARK_OURS)
        return __real_send(fd, bytes, length, flags);
    block.mark = BLOCK_MARK_STOCK;
    block_encode(copy, &block);
    return __real_send(fd, copy, length, flags);
}

static bool is_verdict_withheld(void)
{
    static int64_t first_ns;
    first_ns = first_ns ?: clock_now_ns();
    return setting_is("CONTROL", "no-verdict") ||
           (setting_is("CONTROL", "late-verdict") && clock_now_ns() - first_ns < MUTE_NS);
}

ssize_t __wrap_send(int fd, const void *bytes, size_t length, int flags)
{
    static int64_t running_ns;
    if (!running_ns && find(bytes, length, "\"stage\":\"running\"")) {
        running_ns = clock_now_ns();
        if (setting_is("CONTROL", "cut"))
            shutdown(fd, SHUT_RDWR);
    }
    static bool has_cut;
    if (setting_is("CONTROL", "cut-verdict") && !has_cut && find(bytes, length, "\"verdict\":")) {
        has_cut = true;
        shutdown(fd, SHUT_RDWR);
    }
    bool muted = setting_is("CONTROL", "mute") && running_ns &&
                 clock_now_ns() - running_ns < MUTE_NS && find(bytes, length, "\"stage\"");
    if (muted || (find(bytes, length, "\"verdict\":") && is_verdict_withheld()))
        return (ssize_t)length;
    if (setting_is("CONTROL", "version") && find(bytes, length, "\"protocol\":"))
        return send_as_another_version(fd, bytes, length, flags);
    if (setting_is("CONTROL", "garbled-totals") && find(bytes, length, "{\"type\":\"totals\""))
        return send_garbled(fd, bytes, length, flags);
    if (setting_is("CONTROL", "stock"))
        return send_as_stock(fd, bytes, length, flags);
    return __real_send(fd, bytes, length, flags);
}
