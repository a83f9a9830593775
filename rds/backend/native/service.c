/* The work that the fast path leaves out. Whichever thread has the endpoint's lock does it. */
#include "rds/backend/native/endpoint.h"

void native_service(struct native_endpoint *native)
{
    struct engine *engine = &native->engine;
    struct loop *loop = &native->base.loop;
    unsigned requests = atomic_fetch_and(&native->lock.flags, ~LOCK_SERVICE_REQUESTS);
    bool run_control = (requests & LOCK_RUN_CONTROL) || loop->control_ready;
    uint64_t now = monotonic_now();

    engine->now = now;
    /* A request for the timers polls even if no timer is due. The application's calls keep the
     * control thread out, and if they are calls that never poll, nothing else would see a probe. */
    if (!run_control && !(requests & LOCK_RUN_TIMERS) && now < engine_deadline(engine))
        return;
    engine->wall_offset = clock_read(CLOCK_REALTIME) - now;
    engine_settle(engine, now);
    /* A handler may leave its transport with work for its next tick. */
    if (run_control && loop_run_control(loop))
        engine_wake_at(engine, engine->swept_at + SWEEP_INTERVAL);
    engine_run(engine);
}

void native_enter_slowly(struct native_endpoint *native)
{
    unsigned flags = lock_enter_slowly(&native->lock);

    if (flags & LOCK_CLAIMED)
        control_thread_wake(&native->task);
    if (flags & LOCK_SERVICE_REQUESTS)
        native_service(native);
}
