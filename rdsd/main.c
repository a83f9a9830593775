/* rdsd: answers pings, as kernel RDS does with no program running. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "common/signals.h"
#include "rdsd/gateway.h"
#include "rdsd/options.h"
#include "rdsd/responder.h"

#define EXIT_USAGE 2
#define FEWEST_RECEIVE_FRAMES 16

/* An automatic endpoint silently leaves verbs out where there is none, so ask for it by name. */
static const char *transports_served(const struct urds_attr *attr)
{
    if (attr->transport != URDS_TRANSPORT_AUTO)
        return urds_transport_name(attr->transport);

    struct urds_endpoint *endpoint;
    struct urds_attr trial = *attr;
    trial.transport = URDS_TRANSPORT_VERBS;
    trial.local.port = 0;
    trial.receive_frames = FEWEST_RECEIVE_FRAMES;
    int result = urds_open(&endpoint, &trial);
    if (result == 0)
        urds_close(endpoint);
    return result == -ENODEV ? "shm and tcp (no usable RDMA device)" : "verbs, shm and tcp";
}

static void announce_ready(const struct urds_attr *attr, const struct gateway *gateway)
{
    char host[URDS_ADDR_TEXT];
    printf("rdsd: ready on port %u of %s, over %s%s\n", attr->local.port,
           IN6_IS_ADDR_UNSPECIFIED(&attr->local.ip) ? "every address"
                                                    : urds_addr_host(&attr->local, host),
           transports_served(attr), gateway_summary(gateway));
    fflush(stdout);
}

static int serve(const struct rdsd_options *options)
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
        announce_ready(&options->attr, &gateway);
        result = responder_serve(&responder);
        if (result < 0)
            warnx("%s", urds_last_error());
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
    return serve(&options) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
