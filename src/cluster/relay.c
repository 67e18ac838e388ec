#include "cluster/relay.h"

#include "base/memory.h"
#include "cluster/world.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int caught = -1, usual = -1;

void ab_relay_catch(void)
{
    pthread_mutex_lock(&lock);
    if (caught < 0) {
        caught = memfd_create("printed by vertices", MFD_CLOEXEC);
        usual = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    }
    fflush(stdout);
    if (caught < 0 || dup2(caught, STDOUT_FILENO) < 0)
        ab_world_end("cannot make a file for what vertices print: %s", strerror(errno));
}

char *ab_relay_release(size_t *bytes)
{
    fflush(stdout);
    dup2(usual, STDOUT_FILENO);
    const size_t written = (size_t)lseek(caught, 0, SEEK_CUR);
    char *text = ab_alloc(written, 1);
    const ssize_t length = pread(caught, text, written, 0);
    *bytes = length > 0 ? (size_t)length : 0;
    lseek(caught, 0, SEEK_SET);
    pthread_mutex_unlock(&lock);
    return text;
}
