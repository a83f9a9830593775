#include "rdsd/mesh.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "rdsd/mesh/metrics.h"
#include "rdsd/mesh/planner.h"
#include "rdsd/mesh/probing.h"
#include "rdsd/mesh/recorder.h"
#include "rdsd/thread.h"

#define WORK_PAUSE_MS 1000
#define JOIN_TIMEOUT_S 2

struct worker {
    struct mesh *mesh;
    void (*work)(struct mesh *mesh);
    pthread_t thread;
    int wake_fd;
    bool is_running;
};

/* It is large, but the parts that are not in use are never touched. */
struct mesh {
    struct mesh_shared shared;
    struct probing probing;
    struct planner planner;
    struct recorder recorder;
    struct datagram_user user;
    struct worker planning, recording;
    struct mesh_view scraped;
    bool verbose;
};

static struct mesh *_Atomic reloading;

static void request_reload(int number)
{
    int saved_errno = errno;
    struct mesh *mesh = reloading;
    (void)number;
    if (mesh) {
        mesh->shared.must_reload = true;
        eventfd_write(mesh->planning.wake_fd, 1);
    }
    errno = saved_errno;
}

static void plan(struct mesh *mesh)
{
    planner_work(&mesh->planner);
}

static void record(struct mesh *mesh)
{
    recorder_work(&mesh->recorder);
}

static void *run_worker(void *context)
{
    struct worker *worker = context;
    while (!worker->mesh->shared.must_stop) {
        eventfd_t wakes;
        worker->work(worker->mesh);
        if (poll(&(struct pollfd){.fd = worker->wake_fd, .events = POLLIN}, 1, WORK_PAUSE_MS) > 0)
            eventfd_read(worker->wake_fd, &wakes);
    }
    return NULL;
}

static int open_worker(struct worker *worker, struct mesh *mesh, void (*work)(struct mesh *))
{
    *worker = (struct worker){
        .mesh = mesh, .work = work, .wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
    return worker->wake_fd < 0 ? -errno : 0;
}

static int start_worker(struct worker *worker, const char *name)
{
    sigset_t before = thread_block_signals();
    int error = pthread_create(&worker->thread, NULL, run_worker, worker);
    thread_restore_signals(&before);
    worker->is_running = !error;
    if (!error)
        pthread_setname_np(worker->thread, name);
    return -error;
}

/* Returns false if the thread is stuck, as it is while a name server does not answer. */
static bool stop_worker(struct worker *worker)
{
    if (worker->is_running) {
        eventfd_write(worker->wake_fd, 1);
        if (pthread_timedjoin_np(worker->thread, NULL,
                                 &(struct timespec){time(NULL) + JOIN_TIMEOUT_S + 1, 0}) != 0)
            return false;
    }
    if (worker->mesh && worker->wake_fd >= 0)
        close(worker->wake_fd);
    return true;
}

static struct mesh_settings settings_of(const struct rdsd_options *options)
{
    struct mesh_settings settings = {options->hosts_path, options->probe_interval_ns,
                                     options->probe_transport, options->attr.local};
    settings.address.port = 0;
    if (urds_addr_is_ipv4(&settings.address) && settings.address.ip.s6_addr32[3] == INADDR_ANY)
        settings.address = (struct urds_addr){0};
    return settings;
}

int mesh_open(struct mesh **opened, const struct rdsd_options *options)
{
    struct mesh *mesh = *opened = calloc(1, sizeof(*mesh));
    char error[HOSTS_ERROR_TEXT];
    if (!mesh) {
        warnx("out of memory for the mesh");
        return -ENOMEM;
    }
    mesh->shared.settings = settings_of(options);
    mesh->verbose = options->verbose;
    pthread_mutex_init(&mesh->shared.lock, NULL);
    int result = probing_open(&mesh->probing, &mesh->shared);
    result = result ?: open_worker(&mesh->planning, mesh, plan);
    result = result ?: open_worker(&mesh->recording, mesh, record);
    if (result < 0) {
        warnx("cannot start the mesh: %s; check `ulimit -n`", strerror(-result));
        return result;
    }
    reloading = mesh;
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = request_reload, .sa_flags = SA_RESTART},
              NULL);
    if (planner_open(&mesh->planner, &mesh->shared, error) == 0)
        return 0;
    warnx("%s", error);
    return -EINVAL;
}

const struct datagram_user *mesh_start(struct mesh *mesh)
{
    recorder_open(&mesh->recorder, &mesh->shared, mesh->verbose);
    int result = start_worker(&mesh->planning, "mesh-planner")
                     ?: start_worker(&mesh->recording, "mesh-recorder");
    if (result < 0) {
        warnx("cannot start a thread of the mesh: %s; check `ulimit -u`", strerror(-result));
        return NULL;
    }
    mesh->user = (struct datagram_user){.event = probing_take_event,
                                        .work = probing_work,
                                        .stop = probing_stop,
                                        .fd = &mesh->probing.context.kernel.fd,
                                        .context = &mesh->probing};
    return &mesh->user;
}

void mesh_close(struct mesh *mesh)
{
    if (!mesh)
        return;
    reloading = NULL;
    mesh->shared.must_stop = true;
    bool has_recorder_ended = stop_worker(&mesh->recording);
    if (has_recorder_ended && mesh->recorder.shared)
        recorder_close(&mesh->recorder);
    if (!stop_worker(&mesh->planning) || !has_recorder_ended)
        return; /* the thread still uses the memory, and the process is about to end */
    planner_close(&mesh->planner);
    probing_close(&mesh->probing);
    free(mesh);
}

size_t mesh_host_count(struct mesh *mesh)
{
    pthread_mutex_lock(&mesh->shared.lock);
    size_t count = mesh->shared.list.hosts;
    pthread_mutex_unlock(&mesh->shared.lock);
    return count;
}

void mesh_print_metrics(struct mesh *mesh, FILE *to)
{
    pthread_mutex_lock(&mesh->shared.lock);
    struct list_view list = mesh->shared.list;
    mesh_view_copy(&mesh->scraped, &mesh->shared.view);
    pthread_mutex_unlock(&mesh->shared.lock);
    mesh_metrics_print(to, &list, &mesh->scraped);
}
