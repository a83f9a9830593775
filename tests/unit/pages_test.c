/* Which buffers get huge pages, and that they leave no mapping behind. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rds/rdma/pages.h"

#define MIB ((size_t)1 << 20)
#define HUGE_PAGE (2 * MIB)

/* A kernel without transparent huge pages refuses the advice. */
static bool kernel_has_huge_pages(void)
{
    return access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0;
}

static bool asks_for_huge_pages(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    char line[512];
    bool inside = false, asks = false;

    assert_non_null(maps);
    while (fgets(line, sizeof(line), maps)) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16);

        if (*rest == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoul(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0)
            asks = strstr(line, " hg") != NULL;
    }
    fclose(maps);
    return asks;
}

static bool is_mapped(uint8_t *page)
{
    return msync(page, 1, MS_ASYNC) == 0;
}

static uint8_t *map_and_use(size_t size)
{
    uint8_t *pages = pages_map(size);

    assert_non_null(pages);
    assert_int_equal(pages[0] | pages[size - 1], 0);
    pages[0] = pages[size - 1] = 1;
    return pages;
}

static void a_buffer_that_nearly_fills_huge_pages_gets_whole_aligned_ones(void **state)
{
    const struct {
        size_t size, mapped;
    } buffers[] = {{2 * MIB, 2 * MIB}, {2 * MIB - 200000, 2 * MIB}, {11 * MIB, 12 * MIB}};

    (void)state;
    for (size_t i = 0; i < sizeof(buffers) / sizeof(*buffers); i++) {
        uint8_t *pages = map_and_use(buffers[i].size);
        uint8_t *end = pages + buffers[i].mapped, *last = end - getpagesize();

        assert_false(is_mapped(end)); /* the room for aligning it has been given back */
        assert_true(is_mapped(last));
        assert_int_equal((uintptr_t)pages % HUGE_PAGE, 0);
        assert_int_equal(asks_for_huge_pages(pages), kernel_has_huge_pages());
        assert_int_equal(asks_for_huge_pages(last), kernel_has_huge_pages());
        pages_unmap(pages, buffers[i].size);
        assert_false(is_mapped(pages));
        assert_false(is_mapped(last));
    }
}

static void a_buffer_that_would_waste_over_an_eighth_gets_small_pages(void **state)
{
    const size_t sizes[] = {1, MIB, 2 * MIB - 250000, 3 * MIB, 4 * MIB + 128};

    (void)state;
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
        uint8_t *pages = map_and_use(sizes[i]);

        assert_false(asks_for_huge_pages(pages));
        pages_unmap(pages, sizes[i]);
        assert_false(is_mapped(pages));
    }
}

static void a_size_that_cannot_be_mapped_gives_null_and_errno(void **state)
{
    (void)state;
    errno = 0;
    assert_null(pages_map((size_t)1 << 62));
    assert_int_not_equal(errno, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_that_nearly_fills_huge_pages_gets_whole_aligned_ones),
        cmocka_unit_test(a_buffer_that_would_waste_over_an_eighth_gets_small_pages),
        cmocka_unit_test(a_size_that_cannot_be_mapped_gives_null_and_errno),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
