/* The limits that rds-ping and rdsd agree on. */
#ifndef COMMON_ECHO_H
#define COMMON_ECHO_H

/* The largest payload, and the most payload that a pinger has outstanding. */
#define ECHO_MAX_BYTES (1U << 20)
/* Room for that much, for as much again that awaits its acknowledgement, and for headers. So
 * rdsd never has to drop a reply to a pinger that reads. */
#define ECHO_SEND_BUFFER (2 * ECHO_MAX_BYTES + (128U << 10))

#endif
