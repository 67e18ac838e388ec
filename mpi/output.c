/* Every rank runs the same host code, so all but rank 0 would only repeat it. Their standard output is
 * dropped. Their standard error is kept, for `abele launch` to show if the rank fails by itself. */
#include "mpi_library.h"

#include "launch.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static int shown[] = {[STDOUT_FILENO] = -1, [STDERR_FILENO] = -1};

static void divert(int descriptor, const char *path)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    shown[descriptor] = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (file < 0 || dup2(file, descriptor) < 0)
        ab_give_up("hide this rank's output");
    close(file);
}

void ab_output_hide(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" AB_LAUNCH_STDERR, folder);
    divert(STDOUT_FILENO, "/dev/null");
    divert(STDERR_FILENO, path);
}

void ab_output_show(void)
{
    fflush(stdout);
    fflush(stderr);
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (shown[descriptor] >= 0) {
            dup2(shown[descriptor], descriptor);
            close(shown[descriptor]);
            shown[descriptor] = -1;
        }
}
