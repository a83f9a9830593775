#pragma once

/* --prometheus: prints the metrics, or nothing if it fails. Returns the exit status. */
int prometheus_show(void);
