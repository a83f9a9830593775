urds_recv(3)

# NAME

urds_recv, urds_recv_batch, urds_recv_borrow, urds_recv_release - receive
datagrams

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_recv urds_recv_batch urds_recv_borrow urds_recv_release urds_message

To answer a message, send to the address that came with it. A result of 0 from
*urds_recv*() is an empty message.

Over shm the sender can still change a message while it is borrowed. If you do not
trust the sender, receive with *urds_recv*() and parse the copy.

# ERRORS

*-EAGAIN*
	No message is waiting.

*-EMSGSIZE*
	The next message is longer than the buffer. It stays queued.

# SEE ALSO

*urds*(7), *urds_wait*(3), *urds_send*(3), *urds_recv_cookie*(3)
