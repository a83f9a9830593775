urds_send_request(3)

# NAME

urds_send_request, urds_next_notices, urds_status_text - READ or WRITE remote
memory, and learn how a send ended

# SYNOPSIS

; synopsis

# DESCRIPTION

A *transfer* is a READ or WRITE between local buffers and one range of a peer's
region. An ordinary message follows it, which may be empty, and tells the owner
that it is over.

; header urds_send_request urds_next_notices urds_status_text

## Requests

; header urds_request urds_buffer urds_transfer URDS_NOTIFY URDS_FENCE URDS_SILENT URDS_MAX_BUFFERS

## Notices

; header urds_notice urds_status

After *URDS_STATUS_REFUSED* no data has moved, unless the key became invalid
during the transfer. After *URDS_STATUS_CANCELLED*, *URDS_STATUS_DROPPED* or
*URDS_STATUS_FAILED*, some data may have moved.

# THE PROMISE

This is for verbs, shm and tcp. In the documentation, _docs/user/kernel-peers.md_
says what differs with kernel RDS at either end.

- A transfer's message leaves only after the data has moved, and later messages to
  that peer wait behind it. So *URDS_FENCE* always holds here; give it anyway where
  it matters, as kernel RDS needs it.
- A notice that is due always comes, unless the endpoint is closed first.
- A link failure loses no transfer: the next link repeats those that had not ended.
  None of their messages had left, so the owner cannot have reused the region.
- A transfer is never sent to a peer that has restarted since it was accepted,
  where its key could mean other memory. It and the messages before it are reported
  as undeliverable.

Bytes may arrive in any order, so do not poll the last byte to detect the end.
A WRITE may overtake an earlier
READ of the same bytes, or an earlier message; wait for the notice first. On a
working link, *urds_cancel*(3) does not discard the transfers that have begun,
nor the messages before them.

# ERRORS

Those of *urds_send*(3), and:

*-EAGAIN*
	4096 requests to that peer have not ended. With kernel RDS at either end, that
	limit is for all peers together. From *urds_next_notices*(): no notice is waiting.

*-EFAULT*
	A buffer does not lie in a region of this endpoint.

*-EMSGSIZE*
	The transfer is above the transport's limit.

*-EOPNOTSUPP*
	On the kernel transport: the request has both an offer and a transfer, or has
	*URDS_NOTIFY* and no transfer.

*-EINVAL*
	The flags, the buffers or the offer do not fit together.

# EXAMPLE

The owner offers a region:

```
urds_region_register(owner, memory, 65536, URDS_REGION_WRITE, &region);
urds_send_request(owner, &(struct urds_request){
    .size = sizeof(struct urds_request), .peer = to, .offer = region});
```

Its peer receives that, and writes. When the owner receives "done", the data is in
its memory.

```
urds_recv(user, &from, NULL, 0);
urds_region_register(user, data, 65536, 0, &local);
urds_send_request(user, &(struct urds_request){
    .size = sizeof(struct urds_request), .peer = from,
    .data = "done", .length = 4, .token = 7,
    .transfer = URDS_TRANSFER_WRITE, .cookie = urds_recv_cookie(user),
    .buffers = &(struct urds_buffer){local, data, 65536},
    .buffer_count = 1});
urds_wait(user, URDS_NOTICE, timeout);
urds_next_notices(user, &notice, 1);
```

# SEE ALSO

*urds*(7), *urds_region_register*(3), *urds_send*(3), *urds_wait*(3)
