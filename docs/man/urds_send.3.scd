urds_send(3)

# NAME

urds_send, urds_send_batch, urds_send_reserve, urds_send_commit,
urds_last_id - send datagrams

# SYNOPSIS

; synopsis

# DESCRIPTION

A message that these calls accept is under the promise of *urds*(7).

; header urds_send urds_send_batch urds_send_reserve urds_send_commit urds_last_id
; header URDS_MORE URDS_MAX_MESSAGE urds_message

# ERRORS

*-EAGAIN*
	This destination's send buffer is full.

*-EMSGSIZE*
	The message is too long for the transport.

*-EINVAL*
	A flag is unknown, the destination is not one host, or no reservation of that
	length stands.

*-EAFNOSUPPORT*
	The destination's address family is not the endpoint's.

*-ENETUNREACH*
	Transport auto has no way to that destination: see *urds*(7).

*-ENOTCONN*
	A wildcard endpoint has no link from that peer.

*-ENOBUFS*
	The endpoint already has *max_peers* peers.

*-ENOMEM*
	There is no memory to queue the message.

# EXAMPLE

```
int result;

while ((result = urds_send(endpoint, &peer, "hi", 2, 0)) == -EAGAIN)
        urds_wait(endpoint, URDS_WRITABLE, -1);
```

Two programs that both send this much must also read while they wait.

# SEE ALSO

*urds*(7), *urds_flush*(3), *urds_wait*(3), *urds_next_event*(3), *urds_send_request*(3)
