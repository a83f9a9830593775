#include "tests/fake/cases/rig.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rds/base/shared_watch.h"
#include "rds/transport/memory.h"
#include "rds/transport/rendezvous.h"
#include "rds/transport/verbs/verbs.h"

#define MOST_HOSTS 8
#define MOST_PEERS 2048
#define MOST_WATCHES 32
#define MOST_WORK 1024

static struct rig {
    struct rig_host hosts[MOST_HOSTS];
    struct rig_peer peers[MOST_PEERS];
    uint32_t frames, frame_size;
    unsigned host_count, peer_count;
    struct {
        struct watch *watch;
        struct rig_host *host;
    } watches[MOST_WATCHES];
    struct shared_watch *shared[MOST_WATCHES];
    struct work_item *work[MOST_WORK];
    unsigned work_count;
    struct rig_peer *dialler;
    uint64_t now;
    char sysfs[32];
} rig;

/* ---- The event loop ---- */

int loop_add(struct loop *loop, struct watch *watch, enum watch_kind kind, int fd,
             uint32_t epoll_events)
{
    unsigned i = 0;

    assert_int_equal(epoll_events, POLLIN);
    while (rig.watches[i].watch)
        assert_true(++i < MOST_WATCHES);
    rig.watches[i].watch = watch;
    rig.watches[i].host = container_of(loop, struct rig_host, loop);
    watch->fd = fd;
    watch->kind = kind;
    return 0;
}

void loop_remove(struct loop *loop, struct watch *watch)
{
    for (unsigned i = 0; i < MOST_WATCHES; i++)
        if (rig.watches[i].watch == watch && &rig.watches[i].host->loop == loop)
            rig.watches[i].watch = NULL;
}

void loop_post(struct loop *loop, struct work_item *work)
{
    assert_true(loop && rig.work_count < MOST_WORK);
    rig.work[rig.work_count++] = work;
}

int shared_watch_start(struct shared_watch *watch)
{
    unsigned i = 0;

    while (rig.shared[i])
        assert_true(++i < MOST_WATCHES);
    rig.shared[i] = watch;
    return 0;
}

void shared_watch_stop(struct shared_watch *watch)
{
    for (unsigned i = 0; i < MOST_WATCHES; i++)
        if (rig.shared[i] == watch)
            rig.shared[i] = NULL;
}

void shared_watch_mute(struct shared_watch *watch)
{
    shared_watch_stop(watch);
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

static bool run_handlers(void)
{
    bool ran = false;

    for (unsigned i = 0; i < MOST_WATCHES; i++) {
        struct watch *watch = rig.watches[i].watch;
        if (watch && is_readable(watch->fd)) {
            struct rig_host *host = rig.watches[i].host;
            int cq_fd = watch->kind == WATCH_DATA ? watch->fd : -1;

            watch->ready(watch, POLLIN);
            host->cq_events += cq_fd >= 0 && !is_readable(cq_fd);
            ran = true;
        }
        if (rig.shared[i] && is_readable(rig.shared[i]->fd)) {
            rig.shared[i]->ready(rig.shared[i]);
            ran = true;
        }
    }
    for (unsigned i = 0; i < rig.work_count; i++)
        rig.work[i]->run(rig.work[i], false);
    rig.work_count = 0;
    return ran;
}

void rig_wake(void)
{
    assert_true(run_handlers());
}

void rig_settle(void)
{
    for (int turns = 0; run_handlers(); turns++)
        assert_true(turns < 1000);
}

/* ---- The engine ---- */

/* A transport never looks inside a struct peer, so ours stands in for the engine's. */
static struct rig_peer *peer_of(const struct link *link)
{
    return (struct rig_peer *)link->peer;
}

static struct rig_peer *new_peer(void)
{
    assert_true(rig.peer_count < MOST_PEERS);
    return &rig.peers[rig.peer_count++];
}

static struct rig_host *host_of(const struct transport *transport)
{
    struct rig_host *host = rig.hosts;

    while (host->transport != transport)
        host++;
    return host;
}

void link_requested(struct link *link, const struct urds_addr *local,
                    const struct urds_addr *remote, const struct hello_bytes *hello)
{
    if (host_of(link->transport)->refuses) {
        link->transport->ops->reject(link, &(struct hello_bytes){"no"});
        return;
    }
    link->peer = (struct peer *)new_peer();
    *peer_of(link) = (struct rig_peer){
        .link = link, .far_end = rig.dialler, .local = *local, .remote = *remote, .hello = *hello};
    rig.dialler->far_end = peer_of(link);
    link->transport->ops->accept(link, &(struct hello_bytes){"yes"});
}

void link_accepted(struct link *link, const struct hello_bytes *hello)
{
    peer_of(link)->accepted = true;
    peer_of(link)->hello = *hello;
}

void link_rejected(struct link *link, const struct hello_bytes *hello)
{
    peer_of(link)->rejected = true;
    peer_of(link)->hello = *hello;
}

void link_failed(struct link *link, enum urds_reason reason, const char *format, ...)
{
    va_list arguments;

    if (peer_of(link)->reason)
        return;
    peer_of(link)->reason = reason;
    va_start(arguments, format);
    vsnprintf(peer_of(link)->text, sizeof peer_of(link)->text, format, arguments);
    va_end(arguments);
}

void transfer_ended(struct link *link, enum urds_status status)
{
    (void)link;
    fail_msg("a transfer that nobody posted ended with status %d", status);
}

void fetch_ended(struct link *link)
{
    (void)link;
    fail_msg("a fetch that nobody began has ended");
}

void links_close_failed(struct transport *transport)
{
    for (struct rig_peer *peer = rig.peers; peer < rig.peers + rig.peer_count; peer++)
        if (peer->link && peer->link->transport == transport && peer->reason)
            rig_close(peer);
}

/* ---- What the cases call ---- */

void rig_write_sysfs(void)
{
    snprintf(rig.sysfs, sizeof rig.sysfs, "/tmp/urds-sysfs-XXXXXX");
    assert_non_null(mkdtemp(rig.sysfs));
    fake_write_sysfs(rig.sysfs);
    setenv("SYSFS_PATH", rig.sysfs, 1);
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int rig_reset(void **state)
{
    (void)state;
    for (unsigned i = 0; i < rig.peer_count; i++)
        rig_close(&rig.peers[i]);
    for (struct rig_host *host = rig.hosts; host < rig.hosts + rig.host_count; host++) {
        if (host->transport)
            host->transport->ops->destroy(host->transport);
        munmap(host->arena, RIG_ARENA_SIZE);
    }
    if (rig.sysfs[0])
        nftw(rig.sysfs, remove_file, 8, FTW_DEPTH | FTW_PHYS);
    setenv("SYSFS_PATH", "/nonexistent", 1); /* so that this host's own devices play no part */
    memset(&rig, 0, sizeof rig);
    fake_reset();
    return 0;
}

struct fake_device *rig_device(const char *address, struct fake_settings settings)
{
    struct fake_device *device = fake_add_device(&settings);

    fake_set_gid(device, 1, 0, address, IBV_GID_TYPE_ROCE_V2);
    return device;
}

static struct urds_addr address_of(const char *text)
{
    struct urds_addr addr;

    assert_int_equal(urds_addr_resolve(&addr, text, RIG_PORT), 0);
    return addr;
}

static int open_on(struct rig_host **opened, const char *address, uint16_t port, const char *device)
{
    assert_true(rig.host_count < MOST_HOSTS);
    struct rig_host *host = &rig.hosts[rig.host_count++];
    host->arena =
        mmap(NULL, RIG_ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    host->local = address_of(address);
    host->local.port = port;
    struct transport_config config = {.loop = &host->loop,
                                      .local = host->local,
                                      .wildcard = strcmp(address, "::") == 0,
                                      .device = device,
                                      .receive_frames = rig.frames ?: RIG_FRAMES,
                                      .max_peers = MOST_PEERS,
                                      .frame_size = max_u32(rig.frame_size, FRAME_MAX),
                                      .send_arena = host->arena,
                                      .send_arena_size = RIG_ARENA_SIZE};
    *opened = host;
    return verbs_open(&config, &host->transport);
}

void rig_use_frames(uint32_t count, uint32_t size)
{
    rig.frames = count;
    rig.frame_size = size;
}

int rig_try_open(struct rig_host **host, const char *address, const char *device)
{
    return open_on(host, address, RIG_PORT, device);
}

struct rig_host *rig_open_port(const char *address, uint16_t port)
{
    struct rig_host *host;

    if (open_on(&host, address, port, NULL) != 0)
        fail_msg("%s", urds_last_error());
    return host;
}

struct rig_host *rig_open(const char *address)
{
    return rig_open_port(address, RIG_PORT);
}

bool rig_tick(struct rig_host *host)
{
    rig.now += SECOND;
    return host->transport->ops->tick(host->transport, rig.now) != NEVER;
}

struct rig_peer *rig_dial(struct rig_host *from, const char *address, uint8_t tos)
{
    struct route route = {from->local, address_of(address), tos};
    struct rig_peer *peer = rig.dialler = new_peer();

    peer->link = from->transport->ops->dial(from->transport, (struct peer *)peer, &route,
                                            &(struct hello_bytes){"hello"});
    assert_non_null(peer->link);
    rig_settle();
    return peer;
}

struct rig_peer *rig_connect(struct rig_host *from, const char *address)
{
    struct rig_peer *peer = rig_dial(from, address, 0);

    if (!peer->accepted)
        fail_msg("the dial failed: %s", peer->text);
    return peer;
}

void rig_close(struct rig_peer *peer)
{
    if (peer->link)
        peer->link->transport->ops->close(peer->link);
    peer->link = NULL;
}

struct urds_path rig_path(struct rig_peer *peer)
{
    struct urds_path path = {0};

    peer->link->transport->ops->describe(peer->link->transport, peer->link, &path);
    return path;
}

int rig_send(struct rig_peer *peer, uint8_t value, uint32_t length)
{
    uint8_t frame[URDS_MAX_FRAME_SIZE];

    memset(frame, value, length);
    return peer->link->transport->ops->send(peer->link, frame, length);
}

unsigned rig_poll(struct rig_host *host, struct frame *frames, unsigned max)
{
    return host->transport->ops->poll(host->transport, frames, max);
}

unsigned rig_drain(struct rig_host *host)
{
    struct frame frames[16];
    unsigned total = 0;

    for (unsigned count; (count = rig_poll(host, frames, COUNT_OF(frames)));)
        total += count;
    return total;
}

struct frame rig_expect(struct rig_peer *at, uint8_t value, uint32_t length)
{
    uint8_t expected[URDS_MAX_FRAME_SIZE];
    struct frame frame;

    memset(expected, value, length);
    assert_int_equal(rig_poll(host_of(at->link->transport), &frame, 1), 1);
    assert_ptr_equal(frame.link, at->link);
    assert_int_equal(frame.length, length);
    assert_memory_equal(frame.data, expected, length);
    return frame;
}

void assert_open_fails(const char *address, const char *device, int code, const char *words)
{
    struct rig_host *host;

    assert_int_equal(rig_try_open(&host, address, device), code);
    assert_contains(urds_last_error(), words);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' lacks '%s'", text, part);
}

void rig_expect_failure(const struct rig_peer *peer, enum urds_reason reason, const char *words)
{
    assert_contains(peer->text, words);
    assert_int_equal(peer->reason, reason);
}

struct scene rig_scene(struct fake_settings settings)
{
    struct scene scene;

    settings.name = "near0";
    scene.near_device = rig_device(NEAR, settings);
    settings.name = "far0";
    scene.far_device = rig_device(FAR, settings);
    scene.near = rig_open(NEAR);
    scene.far = rig_open(FAR);
    scene.out = rig_connect(scene.near, FAR);
    scene.in = scene.out->far_end;
    return scene;
}
