urds_last_error(3)

# NAME

urds_last_error, urds_version - errors in words, and the version

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_last_error urds_version URDS_VERSION

Both strings are the library's. The thread's next failure overwrites the first.

# SEE ALSO

*urds*(7)
