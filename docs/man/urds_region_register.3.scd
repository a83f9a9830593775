urds_region_register(3)

# NAME

urds_region_register, urds_region_release, urds_region_cookie,
urds_recv_cookie - let peers read or write memory

# SYNOPSIS

; synopsis

# DESCRIPTION

An owner registers a region and offers it with a message. The receiver gets a
*cookie*, and with it reads or writes the region through *urds_send_request*(3),
without any call by the owner. Over verbs that is RDMA READ and WRITE.
Over shm and tcp the library copies, with the same meaning.

; header urds_region_register urds_region_release urds_region_cookie urds_recv_cookie
; header URDS_REGION_READ URDS_REGION_WRITE URDS_REGION_ONCE URDS_REGION_RELAXED URDS_MAX_TRANSFER

A key grants only the access asked for, within the region's bounds. A transfer with
an invalid key, the wrong access or a range past the end changes nothing.

Keys are not secret. Any peer that knows or guesses one can use it, and an
adapter's keys are easy to guess. An adapter also reuses keys that were released,
in some cases after only 256 registrations.

# ERRORS

*-EINVAL*
	The flags or the length are wrong, or the region is another endpoint's.

*-ENOMEM*
	The limit on locked memory is too low.

*-EFAULT*
	The device cannot use that memory.

*-ENETDOWN*
	The device has been removed, or no device has the address.

*-EOPNOTSUPP*
	The endpoint is a wildcard one that has verbs, or reaches kernel RDS over TCP.

*-EMSGSIZE*
	On the kernel transport: a region that peers may reach is above 1 MiB.

*-EBUSY*
	The region to release is still in use.

# SEE ALSO

*urds*(7), *urds_send_request*(3)
