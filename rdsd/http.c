#include "rdsd/http.h"

#include <err.h>
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/metrics/prometheus.h"
#include "rdsd/thread.h"

#define MAX_CLIENTS 256U
#define CLIENT_TIMEOUT_S 10U
/* Reading the ports can take a firmware command for each counter, so a page is used again. */
#define PAGE_LIFE_NS (100 * NS_PER_MS)

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result http_result;
#else
typedef int http_result;
#endif

/* A host whose own state cannot be read still has the mesh's metrics, and says so on stderr. */
static bool print_page(const struct http *http, FILE *to)
{
    struct traffic_sample sample;
    bool has_host = sample_read(&sample, PORT_CONDITION) && prometheus_print(to, &sample);
    sample_free(&sample);
    if (http->mesh)
        mesh_print_metrics(http->mesh, to);
    return (has_host || http->mesh) && !ferror(to);
}

static struct MHD_Response *make_page(const struct http *http)
{
    char *text = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&text, &length);
    if (!to)
        return NULL;
    bool is_whole = print_page(http, to);
    struct MHD_Response *page =
        fclose(to) == 0 && is_whole
            ? MHD_create_response_from_buffer(length, text, MHD_RESPMEM_MUST_COPY)
            : NULL;
    free(text);
    if (page)
        MHD_add_response_header(page, MHD_HTTP_HEADER_CONTENT_TYPE,
                                "text/plain; version=0.0.4; charset=utf-8");
    return page;
}

static void drop_page(struct http *http)
{
    if (http->page)
        MHD_destroy_response(http->page);
    http->page = NULL;
}

static http_result refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain");
    MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    http_result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static http_result answer(void *context, struct MHD_Connection *connection, const char *url,
                          const char *method, const char *version, const char *body,
                          size_t *body_length,
                          void **request) // NOLINT(readability-non-const-parameter)
{
    struct http *http = context;
    (void)version, (void)body, (void)body_length, (void)request;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET /metrics.\n");
    if (strcmp(url, "/metrics") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    if (clock_now_ns() >= http->page_expiry_ns) {
        drop_page(http);
        http->page = make_page(http);
        http->page_expiry_ns = clock_now_ns() + PAGE_LIFE_NS;
    }
    if (!http->page)
        return refuse(connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
                      "The metrics cannot be read; rdsd's log has the cause.\n");
    return MHD_queue_response(connection, MHD_HTTP_OK, http->page);
}

/* The socket is made here, because libmicrohttpd would not say why it could not listen. */
static int listen_on(struct urds_addr *address)
{
    struct sockaddr_storage name;
    socklen_t length = urds_addr_to_sockaddr(address, &name);
    int fd = socket(name.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&name, length) == 0 && listen(fd, (int)MAX_CLIENTS) == 0 &&
        getsockname(fd, (struct sockaddr *)&name, &length) == 0) {
        urds_addr_from_sockaddr(address, (struct sockaddr *)&name);
        return fd;
    }
    int error = errno;
    close(fd);
    return -error;
}

int http_open(struct http *http, const struct urds_addr *address, struct mesh *mesh)
{
    char text[URDS_ADDR_TEXT];
    *http = (struct http){.mesh = mesh, .address = *address};
    int fd = listen_on(&http->address);
    if (fd < 0) {
        warnx("cannot serve metrics on %s: %s; give --metrics an address of this host and a free "
              "port",
              urds_addr_text(address, text), strerror(-fd));
        return fd;
    }
    sigset_t before = thread_block_signals();
    http->daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, http,
                         MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS,
                         MHD_OPTION_CONNECTION_TIMEOUT, CLIENT_TIMEOUT_S, MHD_OPTION_END);
    thread_restore_signals(&before);
    if (http->daemon)
        return 0;
    warnx("cannot start the server of metrics on %s; check `ulimit -n` and `ulimit -u`",
          urds_addr_text(address, text));
    return -EAGAIN;
}

void http_close(struct http *http)
{
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    drop_page(http);
}
