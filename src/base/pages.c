#include "base/pages.h"

#include "base/error.h"
#include "base/headroom.h"
#include "base/process.h"
#include "base/size.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

/* The kernel counts only pages that have been touched, so promises are counted here, under the process's
 * lock. */
typedef struct commitment {
    const void *pages;
    size_t bytes;
} commitment;

static AB_ARRAY(commitment) commitments;
static size_t committed_bytes;

static size_t whole_pages(size_t bytes)
{
    return ab_round_up(AB_MAX(bytes, 1), (size_t)sysconf(_SC_PAGESIZE));
}

static bool refuse(size_t bytes, size_t others, const ab_headroom *headroom, const char *what)
{
    const ab_phrase state =
        bytes > headroom->total ? ab_phrase_of("%s", "")
        : bytes + others > headroom->total
            ? ab_phrase_of(", of which this process's engines already have %s", ab_size_phrase(others).text)
            : ab_phrase_of(", of which %s are free", ab_size_phrase(headroom->free).text);
    return ab_fail(ABELE_ERROR_MEMORY,
                   "Out of memory: %s needs %s, and %s allows %s%s. Use less, or set ABELE_MEMORY_LIMIT "
                   "higher if most of it is never touched",
                   what, ab_size_phrase(bytes).text, headroom->source, ab_size_phrase(headroom->total).text,
                   state.text);
}

bool ab_pages_commit(const void *pages, size_t bytes, const char *what)
{
    ab_headroom headroom;
    if (bytes < AB_HEADROOM_FROM)
        return true;
    if (!ab_headroom_here(&headroom))
        return false;
    ab_process_lock();
    const size_t others = committed_bytes;
    const bool fits = bytes <= headroom.free && bytes + others <= headroom.total;
    if (fits) {
        AB_PUSH(&commitments, (commitment){pages, bytes});
        committed_bytes += bytes;
    }
    ab_process_unlock();
    return fits || refuse(bytes, others, &headroom, what);
}

static void withdraw(const void *pages)
{
    ab_process_lock();
    for (size_t i = commitments.count; i-- > 0;)
        if (commitments.items[i].pages == pages) {
            committed_bytes -= commitments.items[i].bytes;
            commitments.items[i] = commitments.items[--commitments.count];
        }
    ab_process_unlock();
}

static void *map(size_t bytes, ab_page_use use, const char *what)
{
    const size_t slack = use == AB_PAGES_DENSE && bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    const size_t length = whole_pages(AB_MIN(bytes, (size_t)PTRDIFF_MAX));
    char *mapping = mmap(NULL, length + slack, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return ab_fail(ABELE_ERROR_MEMORY, "Out of memory: cannot reserve %s for %s: %s",
                       ab_size_phrase(bytes).text, what, strerror(errno));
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

void *ab_pages_reserve(size_t bytes, ab_page_use use, const char *what)
{
    void *pages = map(bytes, use, what);
    if (!pages || use == AB_PAGES_SPARSE || ab_pages_commit(pages, bytes, what))
        return pages;
    ab_pages_release(pages, bytes);
    return NULL;
}

void ab_pages_clear(void *pages, size_t bytes)
{
    if (madvise(pages, whole_pages(bytes), MADV_DONTNEED) != 0)
        memset(pages, 0, bytes); /* the kernel refuses for locked memory */
}

void ab_pages_release(void *pages, size_t bytes)
{
    if (!pages)
        return;
    if (bytes >= AB_HEADROOM_FROM)
        withdraw(pages);
    munmap(pages, whole_pages(bytes));
}
