urds_wait(3)

# NAME

urds_wait, urds_interrupt, urds_fd, urds_arm - wait for messages, room, events
or notices

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_wait urds_interrupt urds_fd urds_arm

## Conditions

; header URDS_READABLE URDS_WRITABLE URDS_EVENT URDS_NOTICE

# ERRORS

*-EINTR*
	A signal came, or *urds_interrupt*() was called.

*-EINVAL*
	A wanted condition is unknown.

# EXAMPLE

```
struct pollfd watched = {.fd = urds_fd(endpoint), .events = POLLIN};

if (urds_arm(endpoint, URDS_READABLE | URDS_EVENT) == 0)
        poll(&watched, 1, -1);
```

# SEE ALSO

*urds*(7), *urds_recv*(3), *urds_next_event*(3), *poll*(2)
