/* rds-info --fabric --html: one page with no script and no outside part. */
#pragma once

#include "info/fabric/audit.h"

/* These take an audit that has concluded, and return false without memory. */
bool fabric_page_write(FILE *to, const struct audit *audit);
/* The fabric by tiers, as SVG. */
bool fabric_draw(FILE *to, const struct audit *audit);
