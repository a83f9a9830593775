urds_send(3)

# NAME

urds_send, urds_send_batch, urds_send_reserve, urds_send_commit,
urds_last_id - send datagrams

# SYNOPSIS

; synopsis

# DESCRIPTION

Once these calls accept a message, it is delivered or reported as undeliverable:
see THE PROMISE in *urds*(7).

; header urds_send urds_send_batch urds_send_reserve urds_send_commit urds_last_id
; header URDS_MORE URDS_MAX_MESSAGE urds_message

# ERRORS

*-EAGAIN*
	This destination's send buffer is full.

*-EMSGSIZE*
	The message is too long for the transport.

*-EINVAL*
	A flag is unknown, the destination is not one host, or a commit has no active
	reservation of that length.

*-EAFNOSUPPORT*
	The destination's address family is not the endpoint's.

*-ENETUNREACH*
	Transport auto cannot reach that destination: see *urds*(7).

*-ENOTCONN*
	A wildcard endpoint has no link from that peer.

*-ENOBUFS*
	The endpoint already has *max_peers* peers, and none of them is idle enough to
	forget.

*-ENOMEM*
	There is no memory to queue the message.

# EXAMPLE

```
int result;

while ((result = urds_send(endpoint, &peer, "hi", 2, 0)) == -EAGAIN)
        urds_wait(endpoint, URDS_WRITABLE, -1);
```

If two programs send to each other like this, each must also receive while it
waits. Otherwise both buffers can fill, and both will wait for ever.

# SEE ALSO

*urds*(7), *urds_flush*(3), *urds_wait*(3), *urds_next_event*(3), *urds_send_request*(3)
