/* Turns a failed socket call into the cause of a link's failure. */
#pragma once

#include "rds/base/cause.h"

/* action names the call that failed, such as "connect". error is a positive errno. */
struct cause socket_failure(const char *action, int error);
