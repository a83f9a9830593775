/* The conformance suite through gateways, over RC on the fake provider:
 * fake_relayed_conformance [PATTERN]. */
#include <stdio.h>

#include "tests/conformance/conformance.h"
#include "tests/fake/fake.h"

#define ADDRESSES_PER_DEVICE 8

int main(int argc, char **argv)
{
    struct fake_device *device = NULL;

    fake_reset();
    for (int i = 0; i < GATEWAY_ADDRESSES; i++) {
        char name[32], address[32];

        snprintf(name, sizeof(name), "fake%d", i / ADDRESSES_PER_DEVICE);
        snprintf(address, sizeof(address), "127.0.1.%d", 1 + i);
        if (i % ADDRESSES_PER_DEVICE == 0)
            device = fake_add_device(&(struct fake_settings){.name = name});
        fake_set_gid(device, 1, i % ADDRESSES_PER_DEVICE, address, IBV_GID_TYPE_ROCE_V2);
    }
    return conformance_run(&(struct conformance_target){.transport = URDS_TRANSPORT_VERBS,
                                                        .address = "127.0.1.1",
                                                        .filter = argc > 1 ? argv[1] : NULL,
                                                        .kernel_peers = true,
                                                        .one_process = true}) != 0;
}
