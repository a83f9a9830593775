urds_addr_resolve(3)

# NAME

urds_addr_resolve, urds_addr_from_sockaddr, urds_addr_to_sockaddr,
urds_addr_is_ipv4, urds_addr_is_local, urds_addr_source_for, urds_addr_host,
urds_addr_text - addresses of endpoints

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_addr urds_addr_resolve urds_addr_from_sockaddr urds_addr_to_sockaddr
; header urds_addr_is_ipv4 urds_addr_is_local urds_addr_source_for
; header urds_addr_host urds_addr_text URDS_ADDR_TEXT

# ERRORS

*-ENOENT*
	The host name could not be looked up.

*-EAFNOSUPPORT*
	The socket address is neither IPv4 nor IPv6.

*urds_addr_source_for*() fails as *connect*(2) would, though it sends nothing.

# SEE ALSO

*urds*(7), *urds_open*(3), *getaddrinfo*(3)
