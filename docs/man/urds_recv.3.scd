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

Over shm the sender can still change a message that is on loan. Use *urds_recv*()
before parsing one from a user whom you do not trust.

# ERRORS

*-EAGAIN*
	No message is waiting.

*-EMSGSIZE*
	The next message is longer than the room given.

# SEE ALSO

*urds*(7), *urds_wait*(3), *urds_send*(3), *urds_recv_cookie*(3)
