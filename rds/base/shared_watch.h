/* Descriptors that the whole process shares, such as a device's asynchronous events.
 *
 * They belong to no one event loop. Their handlers run on the control thread, outside any endpoint,
 * and pass on what they read with loop_post. */
#pragma once

struct shared_watch {
    void (*ready)(struct shared_watch *watch);
    int fd;
};

/* Any endpoint's owner may call these two, but not from a shared handler, nor while it holds a lock
 * that a handler takes. Once shared_watch_stop returns, the handler is not running and will not run
 * again. shared_watch_start fails through explain(). */
int shared_watch_start(struct shared_watch *watch);
void shared_watch_stop(struct shared_watch *watch);
/* A handler whose descriptor has failed calls this, so that it is not run again. */
void shared_watch_mute(struct shared_watch *watch);

/* ---- For the control thread, which keeps the set open while any endpoint exists ---- */

/* Returns a descriptor that is readable while a handler is due, or -1 with errno set. */
int shared_watches_open(void);
/* It is async-signal-safe. */
void shared_watches_close(void);
/* Runs one handler, if any is due. */
void shared_watches_run(void);
/* Hold this lock across a fork, so that no handler is running at that moment. */
void shared_watches_lock(void);
void shared_watches_unlock(void);
