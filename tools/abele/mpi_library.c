/* The library that `abele launch` preloads. It lies beside libabele. */
#include "command.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool load_mpi_library(char path[PATH_MAX])
{
    Dl_info own = {0};
    const char *slash = dladdr(dlsym(RTLD_NEXT, "abele_version"), &own) ? strrchr(own.dli_fname, '/') : NULL;
    snprintf(path, PATH_MAX, "%.*slibabele_mpi.so", slash ? (int)(slash + 1 - own.dli_fname) : 0,
             own.dli_fname);
    if (access(path, R_OK) != 0) {
        abele_error_raise(ABELE_ERROR_UNSUPPORTED,
                          "this Abele was built without MPI: there is no '%s'. Install Open MPI (on Debian, "
                          "libopenmpi-dev and openmpi-bin), and build Abele again",
                          path);
        return false;
    }
    if (!dlopen(path, RTLD_LAZY | RTLD_LOCAL)) {
        abele_error_raise(ABELE_ERROR_UNSUPPORTED,
                          "Abele's MPI library does not load (%s). Install Open MPI (on Debian, openmpi-bin)",
                          dlerror());
        return false;
    }
    /* LD_PRELOAD cannot hold a space or a colon, so such a path goes by way of a descriptor that is kept. */
    if (*path != '/' || strpbrk(path, " :")) {
        const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(), descriptor);
    }
    return true;
}
