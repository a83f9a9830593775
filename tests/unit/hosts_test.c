#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/cli/hosts.h"

static char error[HOSTS_ERROR_TEXT];

typedef int hosts_source(const char *text, struct hosts *hosts, char *error, size_t size);

static void assert_hosts_from(hosts_source *source, const char *text, const char *expected)
{
    struct hosts hosts;
    char joined[512] = "";
    if (source(text, &hosts, error, sizeof(error)) < 0)
        fail_msg("%s: %s", text, error);
    for (size_t i = 0, used = 0; i < hosts.count; i++)
        used += snprintf(joined + used, sizeof(joined) - used, i ? " %s" : "%s", hosts.names[i]);
    hosts_free(&hosts);
    assert_string_equal(joined, expected);
}

static void assert_hosts(const char *text, const char *expected)
{
    assert_hosts_from(hosts_parse, text, expected);
}

static void assert_error_has(const char *part)
{
    if (!strstr(error, part))
        fail_msg("<%s> lacks <%s>", error, part);
}

static void assert_refused(const char *text, const char *part)
{
    struct hosts hosts;
    assert_int_equal(hosts_parse(text, &hosts, error, sizeof(error)), -EINVAL);
    assert_true(!hosts.names && !hosts.count);
    assert_error_has(part);
}

static void files_as_people_keep_them_give_the_same_hosts(void **state)
{
    (void)state;
    const char *texts[] = {
        "n1\nn2\n",
        "n1\r\nn2",
        "n1\rn2\r",
        "\xef\xbb\xbfn1\n\xef\xbb\xbfn2\n",
        "# rack [A], 2 nodes\n\n  n1\t# first\n\t\nn2#second",
        "n1,n2,\n,,",
        "\"n1\"; 'n2'",
        "n1\xc2\xa0 n2",
        "n1 slots=4 max_slots=8\nn2 SLOTS = 2",
        "n1:16\nn2:16",
        "n1*4,n2*2",
        "n[1-2]*8",
        "root@n1 port=2222 username=me\nme@n2 slots-max=4 cpu_set=0,1",
        "n1:4 binding=user:0,1+2,3 user=me\nn2 binding=rr",
        "n1 binding=user:0,n2",
        "n1 user=me,n2",
        "// n3\nn1 // n4\n/* n5\nn6 */ n2",
        "#include the login nodes later\n#included\n#include\nn1 #include x\n #include y\nn2",
        "n1\nN1\nn2\nn[1-2]",
    };
    for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++)
        assert_hosts(texts[i], "n1 n2");
}

static void ranges_expand_as_in_slurm(void **state)
{
    (void)state;
    assert_hosts("a[01-03,07],b[1-2]c[1-2]", "a01 a02 a03 a07 b1c1 b1c2 b2c1 b2c2");
    assert_hosts("n[9-10, 099-100]-ib", "n9-ib n10-ib n099-ib n100-ib");
    assert_hosts("r[3,1]n[5,2-3]", "r3n5 r3n2 r3n3 r1n5 r1n2 r1n3");
    assert_hosts("192.0.2.[9-10]", "192.0.2.9 192.0.2.10");
}

static void an_address_is_a_repeat_however_it_is_spelled(void **state)
{
    (void)state;
    assert_hosts("2001:DB8:0::1 [2001:db8::1] fe80::1%ib0 ::1", "2001:db8::1 fe80::1%ib0 ::1");
}

static void a_line_that_makes_no_sense_is_refused_with_its_number(void **state)
{
    (void)state;
    const char *lines[] = {
        "n[1-",
        "n]",
        "n[]",
        "n[3-1]",
        "n[1-2x]",
        "n[1,]",
        "n[[1]]",
        "n[a-c]",
        "4",
        "192.0.2.256",
        "192.0.2.010",
        "n1 4",
        "slots=4",
        "n1 slots=",
        "n1 x=1",
        "n1 slots=4x",
        "Compute nodes",
        "192.0.2.1 n1",
        "-n1",
        "n1/24",
        "n1:",
        "1::2::3",
        "fe80::1%",
        "n..1",
        "n[1234567890]",
        "=",
        "n\xc3\xa9",
        "$(reboot)",
        "^n1",
        "+n0",
        "rank 0=n1 slot=1",
        "n1 np=4",
        "n1/0+n2/0",
        "n1*",
        "@n1",
        "me@",
        "^me@n1",
        "n1 user= n2",
        "/* n1",
        "#include rack",
        "n1\\#2",
    };
    for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++) {
        char text[64];
        snprintf(text, sizeof(text), "a1\r\n\n%s\na2\n", lines[i]);
        assert_refused(text, "line 3: <");
    }
    assert_refused("/* a\r\nb */\nn]", "line 3: <n]>");
    assert_refused("# nothing\n", "no host");
    assert_refused("n\033[2J", "<n?[2J>");
}

static void limits_are_exact(void **state)
{
    (void)state;
    struct hosts hosts;
    assert_int_equal(hosts_parse("n[1-16384],N[1-16384]", &hosts, error, sizeof(error)), 0);
    assert_int_equal(hosts.count, HOSTS_MAX);
    assert_string_equal(hosts.names[HOSTS_MAX - 1], "n16384");
    hosts_free(&hosts);
    assert_refused("n[0-16384]", "16384 hosts");
    assert_refused("n[0-999999999][0-999999999]", "16384 hosts");
    assert_refused("n[1-16384,1-16384,1-16384,1-16384,1]", "65536 names");
    assert_refused("n[1][1][1][1][1][1][1][1][1]", "more than 8");

    char name[HOSTS_MAX_NAME + 2] = "";
    memset(name, 'a', HOSTS_MAX_NAME);
    assert_hosts(name, name);
    name[HOSTS_MAX_NAME] = 'a';
    assert_refused(name, "...> is longer");
}

static int read_file(const char *bytes, size_t length, struct hosts *hosts)
{
    char path[32];
    int fd = memfd_create("hosts", 0);
    assert_int_equal(write(fd, bytes, length), length);
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    int result = hosts_read(path, hosts, error, sizeof(error));
    close(fd);
    return result;
}

static void a_file_that_cannot_be_used_is_named_with_the_cause(void **state)
{
    (void)state;
    struct hosts hosts;
    assert_int_equal(read_file("n1\nn2", 5, &hosts), 0);
    assert_int_equal(hosts.count, 2);
    hosts_free(&hosts);

    assert_int_equal(read_file("\xff\xfen\0", 4, &hosts), -EILSEQ);
    assert_error_has("UTF-16");
    static char blanks[HOSTS_MAX_FILE + 1];
    memset(blanks, ' ', sizeof(blanks));
    assert_int_equal(read_file(blanks, sizeof(blanks), &hosts), -EFBIG);
    assert_error_has("16 MiB");
    assert_int_equal(hosts_read("/", &hosts, error, sizeof(error)), -EISDIR);
    assert_int_equal(hosts_read("/no/such\nfile", &hosts, error, sizeof(error)), -ENOENT);
    assert_string_equal(error, "hosts file /no/such?file: No such file or directory");
}

static int enter_scratch_folder(void **state)
{
    *state = strdup("/tmp/hosts_test.XXXXXX");
    return !mkdtemp(*state) || chdir(*state) || mkdir("site", 0700) || mkdir("site/racks", 0700);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_scratch_folder(void **state)
{
    int result = chdir("/") || nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void included_files_are_found_as_pdsh_finds_them(void **state)
{
    (void)state;
    write_file("site/all", "\xef\xbb\xbf#include racks/a \r\nn9\n#include\t./b\n");
    write_file("site/racks/a", "n1\n#include b\n#include all\nn3");
    write_file("site/b", "n2\n#includeempty\n#include racks/a\n");
    write_file("site/empty", "");
    write_file("site/racks/b", "wrong1");
    write_file("b", "n4");
    assert_hosts_from(hosts_read, "site/all", "n1 n2 n3 n9 n4");
}

static void a_fault_in_an_include_names_each_file_and_line(void **state)
{
    (void)state;
    struct hosts hosts;
    write_file("site/all", "n1\n#include rack # the second\n");
    assert_int_equal(hosts_read("site/all", &hosts, error, sizeof(error)), -ENOENT);
    assert_error_has("site/all: line 2: <rack> is included from site/rack: No such file");
    write_file("site/rack", "n2\n\nn[3-\n");
    assert_int_equal(hosts_read("site/all", &hosts, error, sizeof(error)), -EINVAL);
    assert_error_has("line 2: <rack> must be the last word");
    write_file("site/all", "n1\n#include rack\n");
    assert_int_equal(hosts_read("site/all", &hosts, error, sizeof(error)), -EINVAL);
    assert_error_has("line 2: <rack> is included from site/rack: line 3: <n[3->");
    assert_int_equal(hosts.count, 0);

    for (int i = 0; i < 10; i++) {
        char name[8], text[32];
        snprintf(name, sizeof(name), "%d", i);
        snprintf(text, sizeof(text), i < 9 ? "#include %d" : "n%d", i + 1);
        write_file(name, text);
    }
    assert_hosts_from(hosts_read, "1", "n10");
    assert_int_equal(hosts_read("0", &hosts, error, sizeof(error)), -EINVAL);
    assert_error_has("nested 8 deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_keep_them_give_the_same_hosts),
        cmocka_unit_test(ranges_expand_as_in_slurm),
        cmocka_unit_test(an_address_is_a_repeat_however_it_is_spelled),
        cmocka_unit_test(a_line_that_makes_no_sense_is_refused_with_its_number),
        cmocka_unit_test_setup_teardown(included_files_are_found_as_pdsh_finds_them,
                                        enter_scratch_folder, remove_scratch_folder),
        cmocka_unit_test_setup_teardown(a_fault_in_an_include_names_each_file_and_line,
                                        enter_scratch_folder, remove_scratch_folder),
        cmocka_unit_test(limits_are_exact),
        cmocka_unit_test(a_file_that_cannot_be_used_is_named_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
