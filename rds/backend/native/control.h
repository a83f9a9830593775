/* The control thread: one per process, for as long as an endpoint is open. */
#pragma once

#include "rds/backend/native/endpoint.h"

/* Brackets an endpoint's whole life, its transports' included. */
int control_hold(void);
void control_release(void);
/* Brackets the time in which the control thread may run the endpoint. */
int control_supervise(struct urds_endpoint *endpoint);
void control_dismiss(struct urds_endpoint *endpoint);
void control_wake(void);
