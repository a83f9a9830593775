/* rdsd: answers pings, as kernel RDS does with no program running. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "common/cli/limits.h"
#include "common/cli/signals.h"
#include "rdsd/gateway.h"
#include "rdsd/http.h"
#include "rdsd/options.h"
#include "rdsd/responder.h"

#define EXIT_USAGE 2

static const char *transports_served(struct urds_endpoint *endpoint, const struct urds_attr *attr)
{
    if (attr->transport != URDS_TRANSPORT_AUTO)
        return urds_transport_name(attr->transport);
    return urds_serves(endpoint, URDS_TRANSPORT_VERBS) > 0 ? "verbs, shm and tcp"
                                                           : "shm and tcp (no usable RDMA device)";
}

static void announce_ready(struct urds_endpoint *endpoint, const struct urds_attr *attr,
                           const struct gateway *gateway, const struct http *http,
                           struct mesh *mesh)
{
    char host[URDS_ADDR_TEXT];
    printf("rdsd: ready on port %u of %s, over %s%s", attr->local.port,
           IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip) ? "every address"
                                                    : urds_addr_host(&attr->local, host),
           transports_served(endpoint, attr), gateway_summary(gateway));
    if (mesh)
        printf("; probing a list of %zu hosts", mesh_host_count(mesh));
    if (http->daemon)
        printf("; metrics at http://%s/metrics", urds_addr_text(&http->address, host));
    putchar('\n');
    fflush(stdout);
}

static bool start_threads(struct responder *responder, struct mesh *mesh)
{
    if (!mesh)
        return responder_start(responder, NULL);
    const struct datagram_user *prober = mesh_start(mesh);
    return prober && responder_start(responder, prober);
}

static int run(struct responder *responder, const struct rdsd_options *options,
               const struct gateway *gateway, struct mesh *mesh)
{
    struct http http = {0};
    int result = options->metrics.is_given ? http_open(&http, &options->metrics.address, mesh) : 0;
    if (result == 0 && !start_threads(responder, mesh))
        result = -EAGAIN;
    if (result == 0) {
        announce_ready(responder->endpoint, &options->attr, gateway, &http, mesh);
        result = responder_serve(responder);
        if (result < 0)
            warnx("%s", urds_last_error());
    }
    http_close(&http);
    return result;
}

static int serve(const struct rdsd_options *options, struct mesh *mesh)
{
    struct responder responder;
    int result = responder_open(&responder, &options->attr, options->verbose);
    if (result < 0) {
        warnx("cannot answer pings: %s", urds_last_error());
        if (result == -EADDRINUSE)
            warnx("another rdsd is probably running; one serves all users of a host");
        return result;
    }

    struct gateway gateway = {0};
    if (options->gateway && (result = gateway_open(&gateway, options)) < 0) {
        warnx("cannot be a gateway to kernel peers: %s", urds_last_error());
    } else {
        result = run(&responder, options, &gateway, mesh);
    }
    urds_gateway_close(gateway.running);
    responder_close(&responder);
    return result;
}

int main(int argc, char **argv)
{
    struct rdsd_options options;
    if (rdsd_options_parse(&options, argc, argv) < 0)
        return EXIT_USAGE;
    if (options.help) {
        rdsd_options_help(stdout);
        return EXIT_SUCCESS;
    }
    if (options.version) {
        printf("rdsd version %s\n", urds_version());
        return EXIT_SUCCESS;
    }

    signals_install();
    limits_raise();
    struct mesh *mesh = NULL;
    int result = options.hosts_path ? mesh_open(&mesh, &options) : 0;
    int status = result == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
    if (result == 0 && serve(&options, mesh) == 0)
        status = EXIT_SUCCESS;
    mesh_close(mesh);
    return status;
}
