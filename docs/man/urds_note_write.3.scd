urds_note_write(3)

# NAME

urds_note_write, urds_note_visit - keep a small file beside the state of the endpoints

# SYNOPSIS

; synopsis

# DESCRIPTION

A note is for what a program wants other programs on this host to see. It belongs to
one user and one network namespace, every user can read it, and it outlives the
process. *rdsd*(8) keeps the notes *mesh* and *mesh-history* for *rds-info*(1).

; header urds_note_write urds_note_visit URDS_NOTE_MAX

# SEE ALSO

*urds*(7), *urds_snapshot_take*(3)
