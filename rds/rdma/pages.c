#include "rds/rdma/pages.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>

#define HUGE_PAGE ((size_t)2 << 20)

static bool suits_huge_pages(size_t size)
{
    return size && roundup(size, HUGE_PAGE) - size <= size / 8;
}

static uint8_t *map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return pages == MAP_FAILED ? NULL : pages; // NOLINT(performance-no-int-to-ptr): glibc's marker
}

/* mmap cannot be asked for an alignment, so this maps one page more and trims both ends. */
static void *map_huge(size_t size)
{
    uint8_t *wider = map(size + HUGE_PAGE);

    if (!wider)
        return NULL;

    size_t before = -(uintptr_t)wider % HUGE_PAGE;

    if (before)
        munmap(wider, before);
    munmap(wider + before + size, HUGE_PAGE - before);
    madvise(wider + before, size, MADV_HUGEPAGE);
    return wider + before;
}

void *pages_map(size_t size)
{
    return suits_huge_pages(size) ? map_huge(roundup(size, HUGE_PAGE)) : map(size);
}

void pages_unmap(void *pages, size_t size)
{
    if (pages)
        munmap(pages, suits_huge_pages(size) ? roundup(size, HUGE_PAGE) : size);
}
