/* What endpoints publish: whole records, true liveness, and totals that survive anything. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rds/state/folder.h"
#include "rds/state/format.h"
#include "rds/state/scan.h"
#include "rds/state/totals.h"
#include "tests/support/state.h"

#define COUNT(accessor)                                                                            \
    ({                                                                                             \
        size_t n = 0;                                                                              \
        while (accessor(snapshot, n))                                                              \
            n++;                                                                                   \
        n;                                                                                         \
    })

static struct urds_snapshot *snapshot;

static int set_up(void **state)
{
    (void)state;
    sample_root_make();
    alarm(120);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    urds_snapshot_free(snapshot);
    snapshot = NULL;
    sample_root_remove();
    return 0;
}

/* Takes a new snapshot, and returns its count of messages sent. */
static uint64_t look(void)
{
    urds_snapshot_free(snapshot);
    snapshot = NULL;
    assert_int_equal(urds_snapshot_take(&snapshot), 0);
    return urds_snapshot_counter(snapshot, URDS_SEND_QUEUED);
}

static uint64_t sent_by_pairs(void)
{
    const struct urds_pair_view *pair;
    uint64_t sum = 0;

    for (size_t i = 0; (pair = urds_snapshot_pair(snapshot, i)); i++) {
        assert_int_equal(pair->sent_bytes, pair->sent * 1024);
        sum += pair->sent;
    }
    return sum;
}

static void assert_totals(uint64_t sent)
{
    assert_int_equal(look(), sent);
    assert_int_equal(sent_by_pairs(), sent);
}

static void assert_warned(const char *words)
{
    assert_non_null(urds_snapshot_warning(snapshot, 0));
    assert_non_null(strstr(urds_snapshot_warning(snapshot, 0), words));
}

static struct publisher *open_with(uint64_t count)
{
    struct publisher *publisher = sample_publisher(16);
    uint32_t slot = 0;

    assert_non_null(publisher);
    sample_publish(publisher, &slot, 2, count);
    return publisher;
}

static size_t files_in_folder(void)
{
    char path[PATH_MAX];
    DIR *folder = opendir(sample_path(NULL, path));
    size_t count = 0;

    assert_non_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static off_t size_of_file(uint64_t id)
{
    char path[PATH_MAX];
    struct stat status;

    assert_int_equal(stat(sample_file_path(id, path), &status), 0);
    return status.st_size;
}

static uint64_t first_endpoint_id(void)
{
    look();
    assert_non_null(urds_snapshot_endpoint(snapshot, 0));
    return urds_snapshot_endpoint(snapshot, 0)->owner.endpoint_id;
}

/* Returns once the child has published its first message. A busy one goes on without a pause. */
static pid_t spawn_owner(bool busy)
{
    int ready[2];
    char byte;

    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (child == 0) {
        struct publisher *publisher = sample_publisher(16);
        uint32_t slot = 0;

        alarm(120);
        sample_publish(publisher, &slot, 2, 1);
        close(ready[1]);
        if (!busy)
            pause();
        for (uint64_t count = 2;; count++)
            sample_publish(publisher, &slot, 2, count);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    return child;
}

static void kill_owner(pid_t child)
{
    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

static void an_open_endpoint_shows_its_links_and_queues(void **state)
{
    struct publisher *publisher = open_with(7);
    struct urds_queued_message message = {.sequence = 9, .length = 100, .queue = URDS_QUEUE_SEND};

    (void)state;
    publisher_messages(publisher, &message, 1);
    assert_totals(7);
    const struct urds_link_view *link = urds_snapshot_link(snapshot, 0);
    struct urds_link_info expected = sample_link(2, 7);
    assert_memory_equal(&link->info, &expected, sizeof(expected));
    assert_int_equal(link->endpoint->owner.pid, getpid());
    assert_int_equal(link->endpoint->owner.uid, geteuid());
    assert_int_equal(urds_snapshot_message(snapshot, 0)->sequence, 9);
    publisher_messages(publisher, NULL, 0);
    look();
    assert_int_equal(COUNT(urds_snapshot_message), 0);
    assert_int_equal(urds_snapshot_endpoint(snapshot, 0)->owner.pid, getpid());
    publisher_close(publisher);
    assert_totals(7);
    assert_int_equal(COUNT(urds_snapshot_endpoint) + COUNT(urds_snapshot_link), 0);
    assert_int_equal(COUNT(urds_snapshot_history) + COUNT(urds_snapshot_warning), 0);
}

static void forgotten_peers_keep_their_totals_and_give_back_their_room(void **state)
{
    struct publisher *publisher = sample_publisher(1);
    struct urds_link_info last = sample_link(2, 5);

    (void)state;
    for (int i = 0; i < 1000; i++) {
        uint32_t slot = 0;

        if (i % 2)
            sample_publish(publisher, &slot, 2, 3);
        publisher_link_remove(publisher, &slot, &last);
    }
    assert_in_range(size_of_file(first_endpoint_id()), 1, 8192);
    assert_int_equal(sent_by_pairs(), 5000);
    assert_int_equal(COUNT(urds_snapshot_link), 0);
    publisher_close(publisher);
}

static void a_failed_redial_does_not_replace_the_cause_of_a_reset(void **state)
{
    struct publisher *publisher = sample_publisher(1);
    struct urds_link_info link = sample_link(2, 0);
    uint32_t slot = 0;

    (void)state;
    link.resets = link.reset_ns = 1;
    link.reason = URDS_REASON_SILENT;
    publisher_link(publisher, &slot, &link);
    link.reason = URDS_REASON_NO_LISTENER;
    publisher_link(publisher, &slot, &link);
    publisher_close(publisher);
    look();
    assert_int_equal(urds_snapshot_pair(snapshot, 0)->reason, URDS_REASON_SILENT);
}

static void a_peer_on_a_host_of_its_own_costs_800_bytes(void **state)
{
    enum {
        PEERS = 20000
    };
    struct publisher *publisher = sample_publisher(PEERS);

    (void)state;
    for (uint32_t host = 0; host < PEERS; host++)
        sample_publish(publisher, &(uint32_t){0}, host, 1);
    assert_in_range(size_of_file(first_endpoint_id()), 1, PEERS * 800 + 16384);
    assert_int_equal(COUNT(urds_snapshot_link), PEERS);
    assert_int_equal(sent_by_pairs(), PEERS);
    publisher_close(publisher);
    look();
    assert_int_equal(COUNT(urds_snapshot_pair), STATE_PAIRS_MAX);
}

static void records_are_whole_while_written_and_after_a_kill(void **state)
{
    uint64_t sent = 0, by_pairs = 0, live_looks = 0;

    (void)state;
    for (int round = 1; round <= 40; round++) {
        pid_t child = spawn_owner(true);

        for (int i = 0; i <= 20; i++) {
            if (i == 20)
                kill_owner(child);
            uint64_t now = look();
            const struct urds_link_view *link = urds_snapshot_link(snapshot, 0);

            /* An owner that does nothing but publish can outrun a reader, which then says so. */
            if (i < 20 && urds_snapshot_warning(snapshot, 0)) {
                assert_warned("changes faster");
                continue;
            }
            live_looks += i < 20;
            assert_true(now >= sent && sent_by_pairs() >= by_pairs);
            sent = now;
            by_pairs = sent_by_pairs();
            assert_int_equal(urds_snapshot_counter(snapshot, URDS_COUNTERS - 1), sent);
            assert_true(i == 20 ? !link : link->info.received_bytes == link->info.sent * 512);
        }
        assert_in_range(by_pairs, sent, sent + round);
        assert_int_equal(COUNT(urds_snapshot_history), round);
    }
    assert_true(live_looks > 0);
    assert_in_range(files_in_folder(), 1, 3);
}

static void a_stopped_owner_is_alive_and_a_killed_one_is_history(void **state)
{
    pid_t child = spawn_owner(false);

    (void)state;
    look();
    assert_false(urds_snapshot_endpoint(snapshot, 0)->stopped);
    kill(child, SIGSTOP);
    waitpid(child, NULL, WUNTRACED);
    publisher_close(open_with(1));
    assert_totals(2);
    assert_true(urds_snapshot_endpoint(snapshot, 0)->stopped);
    kill_owner(child);
    for (int folded = 0; folded <= 1; folded++) {
        assert_totals(2);
        assert_int_equal(COUNT(urds_snapshot_endpoint), 0);
        assert_int_equal(COUNT(urds_snapshot_history), 1);
        const struct urds_history_view *entry = urds_snapshot_history(snapshot, 0);
        assert_int_equal(entry->kind, URDS_HISTORY_KILLED);
        assert_int_equal(entry->owner.pid, child);
        assert_int_equal(entry->open_links, 1);
        publisher_close(open_with(0));
    }
}

static void a_forked_child_does_not_keep_a_dead_parent_alive(void **state)
{
    int disowned[2] = {-1, -1}, release[2] = {-1, -1};
    char byte;

    (void)state;
    assert_true(pipe(disowned) == 0 && pipe(release) == 0);
    pid_t parent = fork();
    if (parent == 0) {
        struct publisher *publisher = open_with(3);

        close(release[1]);
        if (fork() == 0) {
            publisher_disown(publisher);
            sample_publish(publisher, &(uint32_t){0}, 2, 100);
            publisher_close(publisher);
            close(disowned[1]);
            _exit((int)read(release[0], &byte, 1));
        }
        _exit(0);
    }
    close(disowned[1]);
    assert_int_equal(read(disowned[0], &byte, 1), 0);
    waitpid(parent, NULL, 0);
    assert_totals(3);
    assert_int_equal(COUNT(urds_snapshot_endpoint), 0);
    assert_int_equal(urds_snapshot_history(snapshot, 0)->kind, URDS_HISTORY_KILLED);
    close(release[1]);
}

static void totals_hold_still_while_128_processes_end(void **state)
{
    enum {
        PROCESSES = 128
    };

    (void)state;
    for (uint64_t round = 1; round <= 3; round++) {
        int ready[2] = {-1, -1}, go[2] = {-1, -1};
        char byte;

        assert_true(pipe(ready) == 0 && pipe(go) == 0);
        for (int i = 0; i < PROCESSES; i++) {
            if (fork() != 0)
                continue;
            struct publisher *publisher = open_with(1);
            close(ready[1]);
            close(go[1]);
            if (read(go[0], &byte, 1) == 0 && usleep(i * 500) == 0 && i % 4)
                publisher_close(publisher);
            _exit(0);
        }
        close(ready[1]);
        assert_int_equal(read(ready[0], &byte, 1), 0);
        close(go[1]);
        for (int left = PROCESSES; left;) {
            assert_totals(round * PROCESSES);
            while (waitpid(-1, NULL, WNOHANG) > 0)
                left--;
        }
        publisher_close(open_with(0));
        assert_totals(round * PROCESSES);
        assert_int_equal(COUNT(urds_snapshot_history), round * PROCESSES / 4);
        assert_int_equal(files_in_folder(), 2);
    }
}

static void a_fold_that_was_cut_short_counts_nothing_twice(void **state)
{
    struct publisher *publisher = open_with(5);
    char path[PATH_MAX], aside[PATH_MAX];

    (void)state;
    assert_int_equal(link(sample_file_path(first_endpoint_id(), path), sample_path("aside", aside)),
                     0);
    publisher_close(publisher);
    assert_int_equal(rename(aside, path), 0);
    assert_totals(5);
    publisher_close(open_with(1));
    assert_totals(6);
    assert_int_equal(files_in_folder(), 2);
}

static void a_held_lock_delays_nobody_and_loses_nothing(void **state)
{
    enum {
        ENDPOINTS = TOTALS_BATCH_MAX + 10
    };
    char path[PATH_MAX];

    (void)state;
    publisher_close(open_with(0));
    int lock = open(sample_path("lock", path), O_RDWR);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    for (int i = 0; i < ENDPOINTS; i++)
        publisher_close(open_with(1));
    assert_totals(ENDPOINTS);
    close(lock);
    publisher_close(open_with(0));
    assert_totals(ENDPOINTS);
    assert_int_equal(files_in_folder(), 2);
}

static unsigned opens_seen(int inotify)
{
    _Alignas(struct inotify_event) char bytes[4096];
    unsigned count = 0;

    for (ssize_t length; (length = read(inotify, bytes, sizeof(bytes))) > 0;)
        for (ssize_t at = 0; at < length; count++)
            at += (ssize_t)(sizeof(struct inotify_event) +
                            ((struct inotify_event *)(bytes + at))->len);
    return count;
}

/* A fold at every call would open about 500 files for each of these endpoints. */
static void an_endpoint_among_many_opens_few_files_and_the_last_leaves_none(void **state)
{
    enum {
        ENDPOINTS = 300
    };
    struct publisher *publishers[ENDPOINTS];
    char path[PATH_MAX];
    int inotify = inotify_init1(IN_NONBLOCK);
    unsigned opens = 0;

    (void)state;
    publisher_close(open_with(0));
    assert_true(inotify_add_watch(inotify, sample_path(NULL, path), IN_OPEN) >= 0);
    for (int i = 0; i < ENDPOINTS; i++) {
        publishers[i] = open_with(1);
        opens += opens_seen(inotify);
    }
    for (int i = 0; i < ENDPOINTS; i++) {
        publisher_close(publishers[i]);
        opens += opens_seen(inotify);
    }
    close(inotify);
    assert_in_range(opens, ENDPOINTS, 60 * ENDPOINTS);
    assert_totals(ENDPOINTS);
    assert_int_equal(files_in_folder(), 2);
}

static void endpoints_that_stay_open_do_not_put_a_fold_off_for_ever(void **state)
{
    enum {
        LASTING = 10
    };
    struct publisher *lasting[LASTING];

    (void)state;
    for (int i = 0; i < LASTING; i++)
        lasting[i] = open_with(0);
    for (int i = 0; i < 10 * LASTING; i++) {
        publisher_close(open_with(1));
        assert_in_range(files_in_folder(), LASTING, 2 * LASTING + 2);
    }
    assert_totals(10 * (uint64_t)LASTING);
    for (int i = 0; i < LASTING; i++)
        publisher_close(lasting[i]);
}

static void history_is_bounded_and_routine_events_push_out_no_failure(void **state)
{
    struct urds_link_info link = sample_link(2, 0);
    uint64_t time = 0;

    (void)state;
    for (int run = 0; run < 4; run++) {
        struct publisher *publisher = sample_publisher(1);

        for (int i = 0; i < 2000; i++) {
            struct urds_event event =
                i < 1000 ? sample_event(&link, URDS_EVENT_LINK_DOWN, URDS_REASON_SILENT, ++time)
                         : sample_event(&link, URDS_EVENT_LINK_UP, URDS_REASON_NONE, time);
            publisher_event(publisher, &event);
        }
        publisher_close(publisher);
    }
    look();
    assert_int_equal(COUNT(urds_snapshot_history), TOTALS_HISTORY_KEPT);
    assert_int_equal(urds_snapshot_history(snapshot, TOTALS_HISTORY_KEPT - 1)->event.time_ns, time);
    assert_int_equal(urds_snapshot_history(snapshot, 0)->kind, URDS_HISTORY_FAILURE);
    assert_in_range(size_of_file(STATE_TOTALS_ID), 1, 512 << 10);
}

static void the_totals_of_long_gone_namespaces_make_way(void **state)
{
    char name[STATE_NAME_SIZE], path[PATH_MAX];

    (void)state;
    publisher_close(open_with(4));
    for (uint64_t i = 0; i < TOTALS_FILES_KEPT + 10; i++) {
        sample_path(state_name_text((struct state_name){~i, STATE_TOTALS_ID}, name), path);
        assert_int_equal(mknod(path, S_IFREG | 0644, 0), 0);
        assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0), 0);
    }
    publisher_close(open_with(1));
    assert_totals(5);
    assert_int_equal(files_in_folder(), TOTALS_FILES_KEPT + 1);
}

static void a_file_size_limit_costs_links_and_not_the_process(void **state)
{
    int status;

    (void)state;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, 8192});
        struct publisher *publisher = sample_publisher(1000);
        for (uint32_t host = 0; host < 1000; host++)
            sample_publish(publisher, &(uint32_t){0}, host, 1);
        _exit(0);
    }
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(look(), 1);
    assert_warned("ran out of room");
}

static void links_pipes_and_folders_in_place_of_files_are_skipped(void **state)
{
    struct publisher *publisher = open_with(4);
    char real[PATH_MAX], path[PATH_MAX];

    (void)state;
    sample_file_path(first_endpoint_id(), real);
    assert_int_equal(mkfifo(sample_file_path(1, path), 0644), 0);
    assert_int_equal(symlink(real, sample_file_path(2, path)), 0);
    assert_int_equal(link(real, sample_file_path(3, path)), 0);
    assert_int_equal(mkdir(sample_file_path(4, path), 0755), 0);
    assert_totals(4);
    assert_int_equal(COUNT(urds_snapshot_warning), 1);
    publisher_close(publisher);
    assert_totals(4);
}

static void a_file_cut_at_any_length_is_skipped(void **state)
{
    pid_t child = spawn_owner(false);
    char path[PATH_MAX];
    struct state_header header;

    (void)state;
    int fd = open(sample_file_path(first_endpoint_id(), path), O_RDWR);
    kill_owner(child);
    assert_int_equal(read(fd, &header, sizeof(header)), sizeof(header));
    for (off_t length = header.used - 1; length >= 0; length -= 7) {
        assert_int_equal(ftruncate(fd, length), 0);
        assert_totals(0);
        if (length >= (off_t)sizeof(header))
            assert_warned("damaged");
    }
    close(fd);
}

static void write_sparse_file(uint64_t id, uint32_t used)
{
    struct state_header header = {.magic = STATE_MAGIC, .used = used, .owner.endpoint_id = id};
    char path[PATH_MAX];
    int fd = open(sample_file_path(id, path), O_WRONLY | O_CREAT, 0644);

    assert_int_equal(write(fd, &header, sizeof(header)), sizeof(header));
    assert_int_equal(ftruncate(fd, 1LL << 40), 0);
    close(fd);
}

static void huge_sparse_files_are_refused_unread(void **state)
{
    struct publisher *publisher = open_with(4);

    (void)state;
    write_sparse_file(1, UINT32_MAX);
    assert_totals(4);
    assert_warned("past the limit");
    write_sparse_file(1, STATE_FILE_MAX);
    assert_totals(4);
    assert_warned("damaged");
    publisher_close(publisher);
}

static void a_flood_of_files_is_read_only_up_to_the_limit(void **state)
{
    char name[16], path[PATH_MAX];

    (void)state;
    publisher_close(open_with(4));
    for (int i = 0; i < SCAN_USER_ENTRIES_MAX; i++) {
        snprintf(name, sizeof(name), "%d", i);
        assert_int_equal(mknod(sample_path(name, path), S_IFREG | 0644, 0), 0);
    }
    assert_totals(4);
    assert_warned("32768 files");
}

static void a_taken_folder_name_stops_nobody(void **state)
{
    char path[PATH_MAX], elsewhere[PATH_MAX + 8];

    (void)state;
    snprintf(elsewhere, sizeof(elsewhere), "%s/other", getenv("RDS_STATE_DIR"));
    assert_int_equal(mkdir(elsewhere, 0755), 0);
    assert_int_equal(symlink(elsewhere, sample_path(NULL, path)), 0);
    publisher_close(open_with(1));
    assert_int_equal(files_in_folder(), 0);
    assert_true(unlink(path) == 0 && mkfifo(path, 0666) == 0);
    publisher_close(open_with(1));
    assert_true(unlink(path) == 0 && mkdir(path, 0) == 0 && chmod(path, 0777) == 0);
    publisher_close(open_with(1));
    assert_int_equal(files_in_folder(), 0);
    assert_totals(3);
}

static void text_reaches_the_reader_with_no_control_character(void **state)
{
    struct publisher *publisher = sample_publisher(1);
    struct urds_link_info link = sample_link(2, 0);

    (void)state;
    memset(link.path.device, '\033', sizeof(link.path.device));
    struct urds_event event = sample_event(&link, URDS_EVENT_LINK_DOWN, URDS_REASON_SILENT, 1);
    snprintf(event.detail, sizeof(event.detail), "a\033[2J\n\x9b\x7f");
    publisher_link(publisher, &(uint32_t){0}, &link);
    publisher_event(publisher, &event);
    look();
    assert_string_equal(urds_snapshot_history(snapshot, 0)->event.detail, "a?[2J???");
    assert_int_equal(strspn(urds_snapshot_link(snapshot, 0)->info.path.device, "?"), 63);
    publisher_close(publisher);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_open_endpoint_shows_its_links_and_queues),
        TEST(forgotten_peers_keep_their_totals_and_give_back_their_room),
        TEST(a_failed_redial_does_not_replace_the_cause_of_a_reset),
        TEST(a_peer_on_a_host_of_its_own_costs_800_bytes),
        TEST(records_are_whole_while_written_and_after_a_kill),
        TEST(a_stopped_owner_is_alive_and_a_killed_one_is_history),
        TEST(a_forked_child_does_not_keep_a_dead_parent_alive),
        TEST(totals_hold_still_while_128_processes_end),
        TEST(a_fold_that_was_cut_short_counts_nothing_twice),
        TEST(a_held_lock_delays_nobody_and_loses_nothing),
        TEST(an_endpoint_among_many_opens_few_files_and_the_last_leaves_none),
        TEST(endpoints_that_stay_open_do_not_put_a_fold_off_for_ever),
        TEST(history_is_bounded_and_routine_events_push_out_no_failure),
        TEST(the_totals_of_long_gone_namespaces_make_way),
        TEST(a_file_size_limit_costs_links_and_not_the_process),
        TEST(links_pipes_and_folders_in_place_of_files_are_skipped),
        TEST(a_file_cut_at_any_length_is_skipped),
        TEST(huge_sparse_files_are_refused_unread),
        TEST(a_flood_of_files_is_read_only_up_to_the_limit),
        TEST(a_taken_folder_name_stops_nobody),
        TEST(text_reaches_the_reader_with_no_control_character),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
