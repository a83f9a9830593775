/* A dialler sends any handshake, with any mix of good and bad descriptors. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rds/base/shared_memory.h"
#include "rds/transport/shm/shm.h"
#include "tests/fuzz/fuzz.h"
#include "tests/transport/rig.h"

/* The first byte holds a count and three choices of descriptor, two bits each. */
#define ONE_GOOD_PAGE 1

void fuzz_seeds(void (*emit)(const void *, size_t))
{
    struct urds_addr address;
    urds_addr_resolve(&address, "127.0.0.1", 1);
    struct shm_handshake dial = raw_shm_dial(&address);
    uint8_t input[1 + sizeof(dial)] = {ONE_GOOD_PAGE};
    memcpy(input + 1, &dial, sizeof(dial));
    emit(input, sizeof(input));
}

static int lowest_free_descriptor(void)
{
    int fd = dup(STDERR_FILENO);
    close(fd);
    return fd;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct rig *rig;
    static int choices[4];
    if (!rig) {
        rig = rig_open(shm_transport_open);
        choices[0] = shared_memory_create("good", sizeof(struct doorbell_page));
        choices[1] = shared_memory_create("short", 1);
        choices[2] = shared_memory_create("long", 1 << 20);
        choices[3] = memfd_create("unsealed", 0);
        REQUIRE(ftruncate(choices[3], sizeof(struct doorbell_page)) == 0);
    }
    if (size < 2)
        return 0;
    int fds[] = {choices[data[0] >> 2 & 3], choices[data[0] >> 4 & 3], choices[data[0] >> 6]};
    struct raw_shm raw = raw_shm_connect(&rig->address);
    int first_spare = lowest_free_descriptor();
    raw_send_with_fds(raw.socket, data + 1, size - 1, fds, data[0] & 3);
    RIG_UNTIL(rig, rig->link_count || raw_is_closed(raw.socket));
    if (rig->link_count) {
        REQUIRE((data[0] & 15) == ONE_GOOD_PAGE && size == 1 + sizeof(struct shm_handshake));
        REQUIRE(rig_send(rig_newest(rig), 0, FRAME_MIN) == 0);
    }
    rig_drop_all(rig);
    /* What the listener opened lay just past our own two descriptors. */
    for (int fd = first_spare; fd < first_spare + 4; fd++)
        REQUIRE(fcntl(fd, F_GETFD) < 0);
    raw_shm_close(&raw);
    return 0;
}
