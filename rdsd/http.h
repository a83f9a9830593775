/* rdsd --metrics. libmicrohttpd serves the page from one thread of its own, which never blocks on a
 * client, and shares nothing with the others but a brief lock. */
#pragma once

#include "rdsd/mesh.h"

/* It starts zeroed. */
struct http {
    struct MHD_Daemon *daemon;
    struct mesh *mesh;
    struct urds_addr address; /* with the port that was picked, if 0 was asked for */
    struct MHD_Response *page;
    int64_t page_expiry_ns;
};

/* mesh may be NULL. A failure is reported on stderr. */
int http_open(struct http *http, const struct urds_addr *address, struct mesh *mesh);
void http_close(struct http *http);
