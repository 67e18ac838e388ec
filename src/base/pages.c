#include "base/pages.h"

#include "base/error.h"
#include "base/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static size_t whole_pages(size_t bytes)
{
    return ab_round_up(AB_MAX(bytes, 1), (size_t)sysconf(_SC_PAGESIZE));
}

void *ab_pages_reserve(size_t bytes, ab_page_use use, const char *what)
{
    struct sysinfo machine;
    if (use == AB_PAGES_DENSE && sysinfo(&machine) == 0) {
        const size_t available = (machine.totalram + machine.totalswap) * machine.mem_unit;
        if (bytes > available)
            return ab_fail(ABELE_ERROR_MEMORY, "Out of memory: %s needs %zu bytes, and this machine has %zu",
                           what, bytes, available);
    }

    const size_t slack = use == AB_PAGES_DENSE && bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    const size_t length = whole_pages(AB_MIN(bytes, (size_t)PTRDIFF_MAX));
    char *mapping = mmap(NULL, length + slack, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return ab_fail(ABELE_ERROR_MEMORY, "Out of memory: cannot reserve %zu bytes for %s: %s", bytes, what,
                       strerror(errno));
    if (!slack) {
        madvise(mapping, length, MADV_NOHUGEPAGE);
        return mapping;
    }

    const size_t lead = -(uintptr_t)mapping % HUGE_PAGE;
    if (lead)
        munmap(mapping, lead);
    munmap(mapping + lead + length, slack - lead);
    madvise(mapping + lead, length, MADV_HUGEPAGE);
    return mapping + lead;
}

void ab_pages_clear(void *pages, size_t bytes)
{
    if (madvise(pages, whole_pages(bytes), MADV_DONTNEED) != 0)
        memset(pages, 0, bytes); /* the kernel refuses for locked memory */
}

void ab_pages_release(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, whole_pages(bytes));
}
