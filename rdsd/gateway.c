#include "rdsd/gateway.h"

int gateway_open(struct gateway *gateway, const struct rdsd_options *options)
{
    const struct urds_gateway_attr attr = {
        .size = sizeof(attr),
        .transport = options->attr.transport,
        .local = options->attr.local,
        .report = event_log_add,
        .context = &gateway->log,
    };
    gateway->log.verbose = options->verbose;
    return urds_gateway_open(&gateway->running, &attr);
}

const char *gateway_summary(const struct gateway *gateway)
{
    if (!gateway->running)
        return "";
    if (!urds_gateway_serves(gateway->running, URDS_TRANSPORT_VERBS))
        return "; gateway to kernel peers over tcp";
    return urds_gateway_serves(gateway->running, URDS_TRANSPORT_TCP)
               ? "; gateway to kernel peers over verbs and tcp"
               : "; gateway to kernel peers over verbs";
}
