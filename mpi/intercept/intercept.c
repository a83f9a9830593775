/* liburds-mpi.so, which rds-info preloads into every process of a job.
 *
 * Open MPI and MPICH have different binary interfaces, and only the running program shows which it
 * uses. So this library knows neither. It passes each argument on as a machine word, which on
 * x86-64 and arm64 holds any integer or pointer, and at the first call it loads the build of
 * mpi/count that fits.
 *
 * It takes both the MPI_ and the PMPI_ name of a call, since Fortran bindings call the second. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/format/record.h"
#include "mpi/intercept/calls.h"

#define LIST_1(type) type a1
#define LIST_2(type) LIST_1(type), type a2
#define LIST_3(type) LIST_2(type), type a3
#define LIST_4(type) LIST_3(type), type a4
#define LIST_5(type) LIST_4(type), type a5
#define LIST_6(type) LIST_5(type), type a6
#define LIST_7(type) LIST_6(type), type a7
#define LIST_8(type) LIST_7(type), type a8
#define LIST_9(type) LIST_8(type), type a9
#define LIST_10(type) LIST_9(type), type a10
#define LIST_12(type) LIST_10(type), type a11, type a12
#define LIST_13(type) LIST_12(type), type a13
#define LIST_0(type) LIST_1(type) /* a word that nobody reads does no harm */
#define PARAMETERS(count) LIST_##count(uintptr_t)
#define ARGUMENTS(count) LIST_##count()

enum call_name {
#define NAME_CALL(name, count, hook, ...) CALL_##name,
    COUNTED_CALLS(NAME_CALL) ENDING_CALLS(NAME_CALL) CALLS
};

static const struct {
    const char *profiling_name, *hook_name;
} names[CALLS] = {
#define SPELL_CALL(name, count, hook, ...) {"PMPI_" #name, "count_" #hook},
    COUNTED_CALLS(SPELL_CALL) ENDING_CALLS(SPELL_CALL)};

/* Where each call goes next. Another profiling tool may stand between us and MPI. */
static struct {
    void *MPI, *PMPI, *hook;
} next[CALLS];

/* A thread leaves THREAD_NEW through pthread_once, which also makes `next` visible to it. */
static __thread __attribute__((tls_model("initial-exec"))) enum {
    THREAD_NEW,
    THREAD_OUTSIDE,
    THREAD_INSIDE, /* in a call; those that MPI or a tool makes to serve it are not counted */
} thread_state;

static void no_hook(void)
{
}

static bool make_global(void *handle, const char *symbol, const char *own_name)
{
    Dl_info found;
    void *address = dlsym(handle, symbol);
    return address && dladdr(address, &found) && strcmp(found.dli_fname, own_name) != 0 &&
           dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* Python loads MPI with RTLD_LOCAL, where no search of ours and no build of mpi/count would see it.
 * The module's own search order says whom its calls would have reached: a profiling tool, or a
 * serial stand-in for MPI, which has no PMPI_ names. That library must come before MPI's. A tool
 * may leave MPI_Init alone, but writes its results in MPI_Finalize. */
static int make_mpi_global(struct dl_phdr_info *object, size_t size, void *own_name)
{
    void *handle = object->dlpi_name[0] ? dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    (void)size;
    if (!handle)
        return false;
    make_global(handle, "MPI_Finalize", own_name);
    bool has_mpi = make_global(handle, "PMPI_Init", own_name);
    dlclose(handle);
    return has_mpi;
}

/* Returns NULL for an MPI that we have no build for. The job then runs, and is not counted. */
static void *load_counting(const char *own_name)
{
    char path[PATH_MAX];
    const char *slash = strrchr(own_name, '/');
    const char *kind = dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ? "openmpi"
                       : dlsym(RTLD_DEFAULT, "MPIR_Dup_fn")       ? "mpich"
                                                                  : NULL;
    if (!kind || !slash || !getenv(RECORD_FILE_VARIABLE))
        return NULL;
    snprintf(path, sizeof(path), "%.*s/liburds-%s.so", (int)(slash - own_name), own_name, kind);
    return dlopen(path, RTLD_NOW);
}

static void find_next(void)
{
    Dl_info own;
    dladdr(names, &own);
    if (!dlsym(RTLD_NEXT, "PMPI_Init"))
        dl_iterate_phdr(make_mpi_global, (void *)own.dli_fname);
    void *counting = load_counting(own.dli_fname);
    for (enum call_name call = 0; call < CALLS; call++) {
        next[call].MPI = dlsym(RTLD_NEXT, names[call].profiling_name + 1);
        next[call].PMPI = dlsym(RTLD_NEXT, names[call].profiling_name);
        next[call].hook = counting ? dlsym(counting, names[call].hook_name) : (void *)no_hook;
    }
}

__attribute__((cold, noinline)) static void begin_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_next);
    thread_state = THREAD_OUTSIDE;
}

#define CALL(member, name, count)                                                                  \
    ((int (*)(PARAMETERS(count)))next[CALL_##name].member)(ARGUMENTS(count))

#define SEVENTH(a, b, c, d, e, f, g, ...) g
#define COUNT_OF(...) SEVENTH(__VA_ARGS__, 6, 5, 4, 3, 2, 1, 0)
#define LIST(count, type) LIST_OF(count, type)
#define LIST_OF(count, type) LIST_##count(type)

/* A volatile copy is kept on the stack, which takes half the instructions of saving a register. */
#define SAVE(...)                                                                                  \
    volatile struct {                                                                              \
        uintptr_t LIST(COUNT_OF(__VA_ARGS__), );                                                   \
    } saved = {__VA_ARGS__}
#define HOOK(name, ...)                                                                            \
    ((void (*)(LIST(COUNT_OF(__VA_ARGS__), uintptr_t)))next[CALL_##name].hook)(                    \
        LIST(COUNT_OF(__VA_ARGS__), saved.))

#define DEFINE_COUNTED(prefix, name, count, ...)                                                   \
    int prefix##_##name(PARAMETERS(count))                                                         \
    {                                                                                              \
        if (__builtin_expect(thread_state != THREAD_OUTSIDE, 0)) {                                 \
            if (thread_state == THREAD_INSIDE)                                                     \
                return CALL(prefix, name, count);                                                  \
            begin_thread();                                                                        \
        }                                                                                          \
        thread_state = THREAD_INSIDE;                                                              \
        SAVE(__VA_ARGS__);                                                                         \
        int error = CALL(prefix, name, count);                                                     \
        thread_state = THREAD_OUTSIDE;                                                             \
        if (error)                                                                                 \
            return error;                                                                          \
        HOOK(name, __VA_ARGS__);                                                                   \
        return 0;                                                                                  \
    }

/* The hook runs even inside another call, since MPI reuses a handle whoever has freed it. */
#define DEFINE_ENDING(prefix, name, count, ...)                                                    \
    int prefix##_##name(PARAMETERS(count))                                                         \
    {                                                                                              \
        if (thread_state == THREAD_NEW)                                                            \
            begin_thread();                                                                        \
        SAVE(__VA_ARGS__);                                                                         \
        __typeof__(thread_state) before = thread_state;                                            \
        thread_state = THREAD_INSIDE;                                                              \
        HOOK(name, __VA_ARGS__);                                                                   \
        int error = CALL(prefix, name, count);                                                     \
        thread_state = before;                                                                     \
        return error;                                                                              \
    }

#define DEFINE_BOTH_COUNTED(name, count, hook, ...)                                                \
    DEFINE_COUNTED(MPI, name, count, __VA_ARGS__) DEFINE_COUNTED(PMPI, name, count, __VA_ARGS__)
#define DEFINE_BOTH_ENDING(name, count, hook, ...)                                                 \
    DEFINE_ENDING(MPI, name, count, __VA_ARGS__) DEFINE_ENDING(PMPI, name, count, __VA_ARGS__)

COUNTED_CALLS(DEFINE_BOTH_COUNTED)
ENDING_CALLS(DEFINE_BOTH_ENDING)
