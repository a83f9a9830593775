/* What the library does around a fork. This is its only use of pthread_atfork. */
#pragma once

/* The parts of the library that have process-wide state. Before a fork their locks are taken in
 * this order, so a thread that holds the lock of one part may only wait for a later part. */
enum fork_order {
    FORK_ORDER_ENDPOINTS,
    FORK_ORDER_PRIVATE_GATEWAYS,
    FORK_ORDER_CONTROL_THREAD,
    FORK_ORDER_WATCHES,
    FORK_ORDER_RDMA,
    FORK_ORDER_DEFERRED_CLOSE,
    FORK_ORDER_COUNT
};

/* Any of these may be NULL. After the fork, the parts run in reverse order. */
struct fork_handlers {
    void (*prepare)(void);
    void (*parent)(void);
    void (*child)(void);
};

void fork_handlers_set(enum fork_order order, struct fork_handlers handlers);

/* Declares the handlers of one part, at file scope. They are recorded when the library is loaded,
 * so the table never changes while a fork is using it. */
#define FORK_HANDLERS(order, prepare, parent, child)                                               \
    __attribute__((constructor)) static void set_fork_handlers(void)                               \
    {                                                                                              \
        fork_handlers_set(order, (struct fork_handlers){prepare, parent, child});                  \
    }

/* Makes every later fork run the handlers. Call it before creating any state that they protect.
 * Calls after the first do nothing. */
void fork_handlers_install(void);
