/* Where a saved file goes when its path is a link or names a descriptor. */
#include "support/support.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static void assert_contents(const char *name, const char *expected)
{
    size_t size;
    char *text = ab_file_read(scratch_file(name).text, &size);
    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
}

static void stdout_keeps_what_is_printed_before_and_after(void **state)
{
    fflush(stdout);
    const int usual = dup(STDOUT_FILENO), log = creat(scratch_file("log").text, 0600);
    dup2(log, STDOUT_FILENO);
    printf("before ");
    const bool is_saved = ab_file_write("/dev/stdout", "saved", 5);
    printf(" after");
    fflush(stdout);
    dup2(usual, STDOUT_FILENO);
    close(usual);
    close(log);
    assert_ok(is_saved);
    assert_contents("log", "before saved after");
}

static void every_name_of_a_descriptor_writes_at_its_position(void **state)
{
    const int file = creat(scratch_file("all").text, 0600);
    const ab_phrase names[] = {
        ab_phrase_of("/dev/fd/%d", file), ab_phrase_of("/proc/thread-self/fd/%d", file),
        ab_phrase_of("/proc/%d/fd/%d", getpid(), file), ab_phrase_of("%s", scratch_file("outer").text)};
    assert_int_equal(symlink(names[0].text, scratch_file("inner").text) || symlink("inner", names[3].text),
                     0);
    for (size_t i = 0; i < AB_COUNT_OF(names); i++)
        assert_ok(ab_file_write(names[i].text, &"abcd"[i], 1) && write(file, ".", 1) == 1);
    assert_contents("all", "a.b.c.d.");
    close(file);
    assert_fails(ab_file_write(names[3].text, "x", 1), ABELE_ERROR_FILE, "Bad file descriptor");
}

static void a_socket_can_be_saved_to(void **state)
{
    int ends[2];
    char received[8] = "";
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    assert_ok(ab_file_write(ab_phrase_of("/dev/fd/%d", ends[0]).text, "saved", 5));
    assert_int_equal(read(ends[1], received, sizeof received), 5);
    assert_string_equal(received, "saved");
    close(ends[0]);
    close(ends[1]);
}

static void a_link_stays_and_its_file_is_made_or_replaced(void **state)
{
    assert_int_equal(symlink("target", scratch_file("link").text), 0);
    assert_ok(ab_file_write(scratch_file("link").text, "first", 5));
    assert_contents("target", "first");
    assert_ok(ab_file_write(scratch_file("link").text, "next", 4));
    assert_contents("target", "next");

    assert_int_equal(symlink("loop", scratch_file("loop").text), 0);
    assert_fails(ab_file_write(scratch_file("loop").text, "x", 1), ABELE_ERROR_FILE, "symbolic links");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stdout_keeps_what_is_printed_before_and_after),
        cmocka_unit_test(every_name_of_a_descriptor_writes_at_its_position),
        cmocka_unit_test(a_socket_can_be_saved_to),
        cmocka_unit_test(a_link_stays_and_its_file_is_made_or_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
