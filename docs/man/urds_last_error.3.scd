urds_last_error(3)

# NAME

urds_last_error, urds_version - errors in words, and the version

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_last_error urds_version URDS_VERSION

Both strings belong to the library, so do not free them. The thread's next failure
overwrites the error message.

# SEE ALSO

*urds*(7)
