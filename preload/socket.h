/* An AF_RDS socket that an endpoint serves. docs/internals/preload.md explains the design.
 *
 * A function returns 0 or more on success, and the -errno that the kernel would give on failure. If
 * it takes a struct rds_socket, its caller holds that socket's lock unless its comment says
 * otherwise. If it takes a struct handle, it takes the lock itself. */
#pragma once

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <urds.h>

#include "common/base/clock.h"
#include "preload/file_id.h"
#include "preload/uapi.h"

#define NEVER INT64_MAX
#define POLL_READABLE (POLLIN | POLLRDNORM)
#define POLL_WRITABLE (POLLOUT | POLLWRNORM)

/* A message that has left the endpoint, but that the program has not read yet. */
struct message {
    struct urds_addr from;
    uint64_t cookie;
    size_t length;
};

struct kept_message {
    STAILQ_ENTRY(kept_message) node;
    struct message message;
    uint8_t data[];
};

enum stall_kind {
    STALL_UNBOUND,
    STALL_FULL,
    STALL_CONGESTED
};

/* A destination that has refused a send, or on whose port nobody listens. */
struct stall {
    struct urds_addr peer;
    enum stall_kind kind;
    uint64_t sent, attempts; /* the link's counts at quiet_since */
    int64_t quiet_since;     /* no message to it has been accepted since then */
};

struct stalls {
    struct stall *list;
    unsigned count, full, congested; /* in all, and of those two kinds */
    unsigned releases;               /* how often the endpoint has reported room */
    int64_t check_at;
};

struct batch {
    bool is_allowed;            /* the transport gains from batches */
    bool is_in_burst;           /* the program's last call was a send */
    bool is_timed;              /* the background thread is watching */
    size_t held_bytes;          /* 0 if no message is held back */
    unsigned number;            /* of the latest batch */
    unsigned number_seen;       /* at the background thread's last look */
    unsigned pause, next_pause; /* counts of sends that are not held back */
};

struct remote_memory {
    void *regions_by_key; /* a tsearch tree */
    LIST_HEAD(, region) regions;
    unsigned once_count, sweep_at;
    LIST_HEAD(, transfer) unfinished;
    STAILQ_HEAD(, transfer) notifications;
};

/* Another of the program's descriptors for a socket, and what epoll watches in its place. */
struct mirror_copy {
    int fd, shown;
};

/* A pair of sockets, the first of which is readable and writable exactly when ours is. */
struct mirror {
    bool exists;
    bool has_edges; /* some epoll instance has it with EPOLLET */
    bool is_readable, is_blocked;
    int shown, hidden;
    struct file_id shown_id, hidden_id;
    int first_fd; /* the program's descriptor that shown stands for */
    struct mirror_copy *copies;
    unsigned copy_count;
    int *epolls; /* the instances that have it, once for each entry */
    unsigned epoll_count;
    uint64_t arrivals; /* the endpoint's count at the last edge */
};

/* What the processes that have a bound socket use to pass its endpoint on. */
struct handover {
    bool exists;
    int request; /* an eventfd, which a process raises to ask for the endpoint */
    int parcel;  /* a file for unread messages, on which the endpoint's owner holds a lock */
    struct file_id request_id, parcel_id;
};

/* Its memory is never freed, only reused, so a thread may look at a socket that another closes. */
struct rds_socket {
    struct rds_socket *next; /* among all that were ever allocated */
    atomic_bool is_taken;
    atomic_bool has_chores; /* for the background thread */
    atomic_bool is_held_for_fork;
    atomic_uint standby_tries; /* left to take its endpoint, or 0; it changes under the lock */
    atomic_uint descriptors;
    atomic_uint generation; /* odd while it is open; it changes only under the lock */
    pthread_mutex_t lock;

    /* The lock protects the rest, which a new socket gets zeroed. */
    int cancel_state;
    struct urds_endpoint *endpoint; /* NULL before bind, and while another process has it */
    struct urds_addr local, peer;
    uint32_t scope_id;
    bool is_bound, is_connected, has_ended; /* has_ended: the process is exiting */
    bool is_unasked; /* the standby thread took the endpoint, and the program has not used it */
    bool has_sent, has_pinged, has_warned;
    bool is_nonblocking, reports_errors, monitors_congestion;
    enum urds_transport transport; /* auto until it is chosen */
    bool reaches_only_this_host;
    struct in6_addr known_local; /* the last destination that proved to be on this host */
    uint8_t tos;
    uint32_t send_buffer, receive_buffer;  /* as getsockopt gives them */
    int64_t send_timeout, receive_timeout; /* 0 if there is none */

    STAILQ_HEAD(, kept_message) kept;
    bool has_message;        /* in the endpoint, when it was last asked */
    uint64_t uncongested;    /* the ports for the next RDS_CMSG_CONG_UPDATE */
    bool congestion_changed; /* without monitoring, the next poll says so */
    bool has_news;           /* every sleeper must look again */
    struct sleeper *sleepers;
    unsigned sleeper_count;

    struct stalls stalls;
    struct batch batch;
    struct remote_memory remote;
    struct mirror mirror;
    struct handover handover;
};

/* A socket as it was when a call began. */
struct handle {
    struct rds_socket *socket;
    unsigned generation;
};

static inline struct handle handle_of(struct rds_socket *socket)
{
    return (struct handle){socket, socket->generation};
}

/* ---- socket.c ---- */

/* The list only grows, at its head. It includes closed sockets, which cannot be locked. */
extern struct rds_socket *_Atomic all_sockets;
/* By this thread, for which a socket that it is closing counts as locked. */
extern __thread unsigned socket_locks_held __attribute__((tls_model("initial-exec")));

/* Returns a descriptor. */
int socket_create(int type, int protocol);
/* Fails with -EBADF if the socket has been closed, and with -EDEADLK in a signal handler that has
 * interrupted a call on it. */
int socket_lock(struct handle handle);
/* The same for a call that needs the endpoint, which it takes from another process if need be. */
int socket_use(struct handle handle);
/* Tells the waiting threads and epoll of any change, and then unlocks. */
void socket_unlock(struct rds_socket *socket);
/* Only unlocks, for a caller that has not touched the endpoint since readiness_tell. */
void socket_unlock_quietly(struct rds_socket *socket);
/* Takes the lock itself. */
void socket_close(struct rds_socket *socket);
/* Resets all that belongs to an endpoint, and frees nothing. */
void socket_forget_endpoint(struct rds_socket *socket);
void socket_init_lock(struct rds_socket *socket);
/* Prints a cause that no errno can carry, once for each socket. */
void socket_warn(struct rds_socket *socket, const char *text, const char *remedy);

/* ---- address.c ---- */

int socket_bind(struct handle handle, const struct sockaddr *address, socklen_t length);
int socket_connect(struct handle handle, const struct sockaddr *address, socklen_t length);
int socket_name(struct handle handle, bool of_peer, struct sockaddr *address, socklen_t *length);
int address_of_destination(struct rds_socket *socket, const struct msghdr *header,
                           struct urds_addr *to);
/* Writes as much as fits, and sets the length to that of the whole. */
void address_write(const struct urds_addr *addr, void *address, socklen_t *length);

/* ---- endpoint.c ---- */

/* These three need no lock. */
bool settings_leave_rds_to_kernel(void);
bool settings_have_kernel_peers(void);
int64_t endpoint_flush_deadline(void);

int endpoint_open(struct rds_socket *socket);
/* Passes on a change of the buffers' sizes or the type of service. */
int endpoint_set(struct rds_socket *socket, enum urds_setting setting, uint32_t value);
void endpoint_flush(struct rds_socket *socket, int64_t deadline);
/* Ends the endpoint. With goes_on, it loses no message: the unread ones are kept, and peers hold
 * theirs for the next endpoint on the port. */
void endpoint_close(struct rds_socket *socket, bool goes_on);

/* ---- send.c and receive.c ---- */

ssize_t socket_send(struct handle handle, const struct msghdr *header, int flags);
ssize_t socket_receive(struct handle handle, struct msghdr *header, int flags);
/* Returns the bytes in a message's vector. */
ssize_t vector_length(const struct msghdr *header);
/* Adds a message to the kept ones. The caller fills in its data. */
struct kept_message *kept_add(struct rds_socket *socket, const struct message *message);
/* Moves the endpoint's next message there. */
int kept_take_next(struct rds_socket *socket);
void kept_clear(struct rds_socket *socket);

/* ---- options.c and tables.c ---- */

/* fd is the socket's own descriptor, which keeps the options of level SOL_SOCKET. */
int socket_set_option(struct handle handle, int fd, int level, int name, const void *value,
                      socklen_t length);
int socket_get_option(struct handle handle, int fd, int level, int name, void *value,
                      socklen_t *length);
int socket_ioctl(struct handle handle, int fd, unsigned long request, void *argument);
void socket_set_nonblocking(struct handle handle, bool is_nonblocking);
void options_read_back(struct rds_socket *socket, int fd);
/* An RDS_INFO option. Returns the size of one record. It needs no socket. */
int table_read(int name, void *buffer, socklen_t *length);

/* ---- control.c and remote.c ---- */

/* The control messages of a send. */
struct remote_work {
    const struct rds_rdma_args *transfer;
    const struct rds_get_mr_args *map;
    const rds_rdma_cookie_t *cookie;
};

int control_read(const struct msghdr *header, struct remote_work *work);
/* Returns -EAGAIN only if the destination has no room, and -ENOMEM if memory cannot be locked. */
int remote_send(struct rds_socket *socket, const struct remote_work *work,
                struct urds_request *request);
int remote_map(struct rds_socket *socket, const struct rds_get_mr_args *arguments);
int remote_unmap(struct rds_socket *socket, rds_rdma_cookie_t cookie);
void remote_collect_notices(struct rds_socket *socket);
bool remote_next_notification(struct rds_socket *socket, struct rds_rdma_notify *notification);
/* Call it once the endpoint is closed. */
void remote_free(struct remote_memory *remote);

/* ---- stalls.c ---- */

/* How long messages wait for an unbound port. A port is also unbound for a moment while its socket
 * passes from one process to another. */
#define UNBOUND_GRACE (2 * NS_PER_S)

/* Notes that the endpoint has no room for the peer. Returns -EAGAIN, or -ENOBUFS if the peer is
 * congested. */
int stalls_add_refusal(struct rds_socket *socket, const struct urds_addr *peer);
bool stalls_is_congested(struct rds_socket *socket, const struct urds_addr *peer);
void stalls_release(struct rds_socket *socket);
void stalls_read_events(struct rds_socket *socket);
/* Looks at each stalled link again, if it is time. */
void stalls_check(struct rds_socket *socket);

/* ---- batch.c ---- */

/* Returns the flags with which to send a message. */
unsigned batch_flags(struct rds_socket *socket, size_t length);
void batch_note_sent(struct rds_socket *socket, size_t length, unsigned flags);
/* The program has turned from sending to receiving or waiting. */
void batch_end_burst(struct rds_socket *socket);
/* The background thread calls this every BATCH_PERIOD while is_timed is set. */
void batch_tick(struct rds_socket *socket);
#define BATCH_PERIOD (2 * NS_PER_MS)

/* ---- readiness.c ---- */

/* A thread that waits for a socket, without its lock. */
struct sleeper {
    int wake_fd;
    int events;
};

/* Lets the endpoint make progress, and takes note of its state. */
void readiness_update(struct rds_socket *socket);
/* The same, but it first sleeps in the library until there is a change or the time has passed. */
void readiness_await(struct rds_socket *socket, int64_t timeout);
/* Updates, after which urds_fd becomes readable at any change. */
void readiness_arm(struct rds_socket *socket);
/* The events of poll, as of the last update. */
short readiness_events(const struct rds_socket *socket);
int readiness_add_sleeper(struct rds_socket *socket, struct sleeper sleeper);
void readiness_remove_sleeper(struct rds_socket *socket, int wake_fd);
/* Whether a thread is waiting for the socket, in epoll or otherwise. */
bool readiness_is_awaited(const struct rds_socket *socket);
/* Wakes the sleepers whose wait is over, and brings the mirror up to date. */
void readiness_tell(struct rds_socket *socket);
/* Arms and tells, after a call on the endpoint. */
void readiness_pass_on(struct rds_socket *socket);

/* ---- wait.c ---- */

extern atomic_bool waits_never_spin;

/* Returns NEVER for no timeout, 0 for one of 0, and -EINVAL for one that is not valid. */
int64_t wait_deadline(const struct timespec *timeout);
struct timespec wait_time_left(int64_t deadline);
/* These return how many descriptors are ready, 0 at the deadline, or -errno. */
int wait_in_poll(struct pollfd *fds, nfds_t count, int64_t deadline, const sigset_t *mask);
/* For a send or receive, which a handler with SA_RESTART does not end. A send waits for POLLOUT,
 * which here means that stalls.releases has moved on from the given value. */
int wait_in_call(struct handle handle, short events, unsigned releases, int64_t deadline);

/* ---- mirror.c ---- */

int mirror_control(struct handle handle, int fd, int epoll, int operation,
                   struct epoll_event *event);
void mirror_update(struct rds_socket *socket);
/* Clears what another process has left in it. */
void mirror_reset(struct mirror *mirror);
void mirror_close(struct mirror *mirror);
/* Before an epoll_wait on an instance that has our sockets. */
void mirrors_prepare_wait(int epoll);
bool mirror_is_awaited(const struct mirror *mirror);

/* ---- epoll_waits.c ---- */

struct descriptor;
void epoll_waits_begin(struct descriptor *epoll);
void epoll_waits_end(void);
/* In the child of a fork, which lacks the other threads. */
void epoll_waits_forget(void);

/* ---- helpers.c ---- */

#define FREE_NUMBERS 256 /* more than an endpoint opens */

struct free_numbers {
    int lowest[FREE_NUMBERS];
};

struct closing {
    bool has_paused, has_stopped_background;
    bool was_needless; /* we gave endpoints back, but the descriptor was the program's own */
};

void helpers_mark(int fd);
/* Call these two around code that opens descriptors and does not say which. */
void helpers_find_free(struct free_numbers *numbers);
void helpers_mark_opened(const struct free_numbers *numbers);
/* Call these two around the closing of descriptors. is_blind is for a call that by itself may close
 * what the program did not open, such as a link that an endpoint accepted after the marking. */
struct closing helpers_before_close(unsigned first, unsigned last, bool is_blind);
void helpers_after_close(struct closing closing);

/* ---- background.c ---- */

/* Starts the thread if need be, and wakes it. */
int background_start(void);
/* Has the background thread look at the socket, for as long as there is anything to do. */
int background_watch(struct rds_socket *socket);
void background_wake(void);
/* Ends the thread if its descriptor is in the range, and returns whether it was. */
bool background_let_go(unsigned first, unsigned last);
void background_start_if_needed(void);
void background_forget(void);

/* ---- handover.c ---- */

int handover_prepare(struct rds_socket *socket);
/* Whether this process has the endpoint. It first forgets one whose descriptors were closed, since
 * their numbers may be the program's by now. */
bool handover_is_owner(struct rds_socket *socket);
/* Asks the owner for the endpoint, and waits for it. */
int handover_take(struct rds_socket *socket);
/* Neither asks nor waits. Fails with -EBUSY if there is an owner, or, unless at_once, if there was
 * one a moment ago. */
int handover_take_if_abandoned(struct rds_socket *socket, bool at_once);
/* Gives the endpoint up if another process has asked for it. */
void handover_answer(struct rds_socket *socket);
/* Closes the flushed endpoint, and leaves its messages for any other process that has the socket.
 */
void handover_leave(struct rds_socket *socket);
void handover_close(struct handover *handover);

/* ---- standby.c ---- */

/* This process will take the socket's endpoint if its owner goes. */
void standby_begin(struct rds_socket *socket);
bool standby_is_running(void);
/* Between these two, the thread takes no endpoint. Their caller holds no lock. */
void standby_pause(void);
void standby_resume(void);
/* Leaves the endpoints that the program has not used since the thread took them, and stands by
 * again. It takes the locks itself, and returns whether there were any. */
bool standby_give_back(void);
/* Takes every abandoned endpoint now, on the caller's thread. */
void standby_take_back(void);
/* In the child of a fork, which lacks the thread. */
void standby_forget(void);

/* ---- process.c ---- */

/* Call these before the first socket is made, and after each endpoint is opened. */
void process_note_socket(void);
void process_note_endpoint(void);
/* Whether this is the child of a vfork, whose memory is still its parent's. */
bool process_is_borrowed(void);
/* Flushes every endpoint, and leaves those that another process may have a use for. Returns
 * whether it has called standby_pause. */
bool process_prepare_exec(void);
/* Flushes and closes every endpoint. With goes_on, a child is about to take them. */
void process_end(bool goes_on);

/* ---- threads.c ---- */

/* Starts a detached thread of ours, which takes none of the program's signals. */
int threads_start(void *(*run)(void *), void *argument);
bool threads_caller_is_ours(void);
void threads_note_other(void);
/* Notices a thread that did not come from pthread_create, such as a timer's. */
void threads_note_caller(void);
/* Whether the program has had no other thread since this process began. */
bool threads_main_is_alone(void);
bool threads_main_has_ended(void);
/* Ask only once the main thread has ended. */
bool threads_only_ours_remain(void);
