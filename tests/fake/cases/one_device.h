/* The set-up of test programs whose cases all run on one fake device. */
#pragma once

#include "tests/conformance/cases/cases.h"
#include "tests/fake/fake.h"

static struct fake_device *device;

static inline void add_device(void)
{
    device = fake_add_device(&(struct fake_settings){.name = "fake0"});
    fake_set_gid(device, 1, 0, target.address, IBV_GID_TYPE_ROCE_V2);
}

static inline struct urds_endpoint *open_small(void)
{
    return open_with((struct urds_attr){.receive_frames = 16});
}
