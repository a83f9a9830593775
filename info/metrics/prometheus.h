#pragma once

/* --prometheus: prints the text format, or on a failure nothing. Returns the exit status. */
int prometheus_show(void);
