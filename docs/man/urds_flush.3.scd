urds_flush(3)

# NAME

urds_flush, urds_cancel, urds_reset - wait for, discard or disturb the traffic
to a peer

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_flush urds_cancel urds_reset

A negative timeout is none.

# ERRORS

*-ETIMEDOUT*, *-EHOSTUNREACH*, *-EINTR*
	The flush ran out of time, met undeliverable messages, or was interrupted.

*-EINVAL*
	*urds_cancel*() was given no peer.

*-EOPNOTSUPP*
	On the kernel transport: this kernel cannot reset a link, as mainline cannot.

# SEE ALSO

*urds*(7), *urds_send*(3), *urds_wait*(3), *urds_next_event*(3)
