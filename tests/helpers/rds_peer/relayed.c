#include <err.h>
#include <errno.h>
#include <stdio.h>

#include "tests/helpers/rds_peer/socket.h"

static struct urds_endpoint *endpoint;

static int checked(int result)
{
    if (result < 0 && result != -EAGAIN && result != -EINTR)
        errx(1, "%s", urds_last_error());
    return result;
}

static void open_endpoint(const struct urds_addr *local, bool over_tcp, unsigned tos)
{
    checked(
        urds_open(&endpoint, &(struct urds_attr){
                                 .size = sizeof(struct urds_attr),
                                 .flags = URDS_OPEN_KERNEL_PEERS,
                                 .local = *local,
                                 .transport = over_tcp ? URDS_TRANSPORT_TCP : URDS_TRANSPORT_AUTO,
                                 .tos = tos,
                                 .send_buffer = 256 << 10,
                                 .receive_buffer = 256 << 10,
                             }));
}

/* All calls name the same memory, which is registered once. */
static struct urds_region *region_for(const struct outgoing *message)
{
    static struct urds_region *region;
    unsigned flags = message->cookie ? 0 : URDS_REGION_READ | URDS_REGION_WRITE | URDS_REGION_ONCE;

    if (!region)
        checked(urds_region_register(endpoint, message->memory, message->memory_length, flags,
                                     &region));
    return region;
}

static int await_transfer(void)
{
    struct urds_notice notice;

    while (urds_next_notices(endpoint, &notice, 1) != 1)
        checked(urds_wait(endpoint, URDS_NOTICE, -1));
    if (notice.status != URDS_STATUS_DONE && notice.status != URDS_STATUS_REFUSED)
        errx(1, "a transfer was %s", urds_status_text(notice.status));
    return notice.status ? -EACCES : 0;
}

static int send_message(const struct outgoing *message)
{
    struct urds_region *region = message->memory ? region_for(message) : NULL;
    struct urds_link_info link = {.size = sizeof(link)};
    const struct urds_buffer buffer = {region, message->memory, message->memory_length};
    struct urds_request request = {.size = sizeof(request),
                                   .peer = message->to,
                                   .data = message->data,
                                   .length = message->length,
                                   .offer = message->cookie ? NULL : region,
                                   .buffers = &buffer,
                                   .buffer_count = 1,
                                   .cookie = message->cookie};

    if (message->cookie)
        request.transfer = message->writes ? URDS_TRANSFER_WRITE : URDS_TRANSFER_READ;
    if (checked(urds_send_request(endpoint, &request)) == 0)
        return message->cookie ? await_transfer() : 0;
    checked(urds_link(endpoint, &message->to, &link));
    return link.state == URDS_LINK_CONGESTED ? -ENOBUFS : -EAGAIN;
}

static ssize_t receive(struct urds_addr *from, void *data, uint64_t *cookie, bool wait)
{
    struct urds_event event = {.size = sizeof(event)};
    char text[URDS_EVENT_TEXT];

    checked(urds_wait(endpoint, URDS_READABLE | URDS_WRITABLE, wait ? 20000000 : 0));
    while (urds_next_event(endpoint, &event) == 0)
        printf("%s\n", urds_event_text(&event, text));

    ssize_t length = checked((int)urds_recv(endpoint, from, data, MESSAGE_MAX));

    *cookie = urds_recv_cookie(endpoint);
    return length;
}

const struct socket_ops relayed_socket = {open_endpoint, send_message, receive};
