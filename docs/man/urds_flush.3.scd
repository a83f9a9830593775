urds_flush(3)

# NAME

urds_flush, urds_cancel, urds_reset - wait for acknowledgements, discard
queued messages, or reset a link

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_flush urds_cancel urds_reset

A negative timeout means no limit.

On the kernel transport *urds_cancel*() also discards messages that were sent but
not acknowledged, and does not count them.

# ERRORS

*-ETIMEDOUT*
	Some messages were still unacknowledged at the timeout.

*-EHOSTUNREACH*
	Some messages were undeliverable. An event says which.

*-EINTR*
	A signal arrived, or *urds_interrupt*(3) was called.

*-ECONNRESET*
	With *URDS_OPEN_KERNEL_PEERS*: *urds_cancel*() needs the gateway, which has
	stopped.

*-EINVAL*
	*urds_cancel*() was given no peer.

*-EOPNOTSUPP*
	On the kernel transport: only Oracle's kernels can reset a link.

# SEE ALSO

*urds*(7), *urds_send*(3), *urds_wait*(3), *urds_next_event*(3)
