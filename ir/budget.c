/* Stored bitcode may be from a file, and LLVM's reader and passes promise nothing about what has been
 * altered.
 *
 * The time is CPU time, so a busy machine makes no difference. The memory is what is resident, since a
 * sanitizer cannot run within a limit on addresses. */
#include "budget.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 20 };

static int memory_status;
static size_t ticks_left, most_pages;

static size_t resident_pages(void)
{
    char text[64] = {0};
    const char *digit = pread(memory_status, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    size_t pages = 0;
    while (digit && *++digit >= '0' && *digit <= '9')
        pages = 10 * pages + (size_t)(*digit - '0');
    return pages;
}

static void tick(int signal)
{
    (void)signal;
    static const char message[] = "the stored bitcode takes too much time or memory, and may be damaged\n";
    if (--ticks_left == 0 || resident_pages() > most_pages)
        _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 2 : 1);
}

void ir_limit_work(const ab_ir_task *task)
{
    size_t bytes = 0;
    for (size_t i = 0; i < task->inputs.count; i++)
        bytes += task->inputs.items[i].size;
    const size_t seconds = task->output == AB_IR_NOTHING ? 10 + bytes / 50000 : 60 + bytes / 5000;
    ticks_left = seconds * TICKS_PER_SECOND;
    most_pages = (((size_t)2 << 30) + 1000 * bytes) / (size_t)sysconf(_SC_PAGESIZE);
    memory_status = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);

    const struct timeval period = {.tv_usec = 1000000 / TICKS_PER_SECOND};
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL);
}
