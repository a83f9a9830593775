/* The device, and optionally the port, that the user asked for. */
#pragma once

#include <stdbool.h>
#include <urds.h>

/* Starts zeroed, which allows any device. */
struct device_pin {
    char name[sizeof(((struct urds_path *)0)->device)];
    uint8_t port;
};

/* Reads "DEV" or "DEV:PORT". Fails through explain(). */
int device_pin_parse(struct device_pin *pin, const char *text);
bool device_pin_allows(const struct device_pin *pin, const char *device, uint8_t port);
