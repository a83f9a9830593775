urds_next_event(3)

# NAME

urds_next_event, urds_event_text, urds_reason_name, urds_reason_remedy - learn
of link failures and undeliverable messages

# SYNOPSIS

; synopsis

# DESCRIPTION

; header urds_next_event urds_event_text urds_reason_name urds_reason_remedy URDS_EVENT_TEXT

## Events

; header urds_event urds_event_type urds_reason urds_path

# ERRORS

*-EAGAIN*
	No event is waiting.

*-EINVAL*
	The event's _size_ is not set.

# EXAMPLE

```
struct urds_event event = {.size = sizeof(event)};
char text[URDS_EVENT_TEXT];

while (urds_next_event(endpoint, &event) == 0)
        warnx("%s", urds_event_text(&event, text));
```

# SEE ALSO

*urds*(7), *urds_wait*(3), *urds_last_id*(3), *urds_link*(3)
