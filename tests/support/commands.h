/* Running a program as a user does, in the scratch directory. */
#ifndef TESTS_COMMANDS_H
#define TESTS_COMMANDS_H

#include "base/file.h"
#include "support/support.h"

#include <fcntl.h>
#include <jansson.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the last command wrote; `reply` is `out` parsed, if that was JSON. */
static char *out, *err;
static json_t *reply;

static inline int enter_scratch(void **state)
{
    return chdir(scratch_file(".").text);
}

/* Returns the exit status. */
static inline int spawn(const char *const *arguments)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ),
                     0);
    assert_int_equal(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);

    size_t size;
    free(out);
    free(err);
    json_decref(reply);
    out = ab_file_read("stdout", &size);
    err = ab_file_read("stderr", &size);
    reply = json_loads(out, 0, NULL);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

#define command(...) spawn((const char *const[]){__VA_ARGS__, NULL})

static inline void assert_holds(const char *text, const char *words)
{
    if (!strstr(text, words))
        fail_msg("'%s' is not in:\n%s", words, text);
}

/* Success, with no warning. */
static inline void assert_succeeds(int status)
{
    assert_string_equal(err, "");
    assert_int_equal(status, 0);
}

static inline void assert_refused(int status, int expected, const char *words)
{
    assert_holds(err, words);
    assert_int_equal(status, expected);
}

/* The member of `reply` at a path such as "runs/0/cycles", or NULL. */
static inline json_t *member(const char *path)
{
    json_t *at = reply;
    for (size_t length; *path; path += length + (path[length] == '/')) {
        length = strcspn(path, "/");
        at = json_is_array(at) ? json_array_get(at, strtoul(path, NULL, 10))
                               : json_object_getn(at, path, length);
    }
    return at;
}

static inline json_int_t integer(const char *path)
{
    if (!json_is_integer(member(path)))
        fail_msg("'%s' is not an integer in:\n%s", path, out);
    return json_integer_value(member(path));
}

#endif
