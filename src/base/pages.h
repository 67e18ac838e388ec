/* Zeroed storage whose size the user chose. Pages take up memory only once they are touched. */
#ifndef AB_BASE_PAGES_H
#define AB_BASE_PAGES_H

#include <abele/common.h>

typedef enum ab_page_use {
    AB_PAGES_DENSE, /* all of it will be used: it is committed, and gets huge pages if it is large */
    AB_PAGES_SPARSE /* little of it may be: any size that fits the address space, in small pages */
} ab_page_use;

/* Fails with ABELE_ERROR_MEMORY, naming `what`. */
void *ab_pages_reserve(size_t bytes, ab_page_use use, const char *what);

/* Declares that `bytes` more of a sparse reservation, in all at most its size, will be touched before it is
 * released. Fails with ABELE_ERROR_MEMORY unless they fit in memory now, beside all else that is committed.
 */
bool ab_pages_commit(const void *pages, size_t bytes, const char *what);

/* Makes the pages zero again and gives their memory back. */
void ab_pages_clear(void *pages, size_t bytes);

/* NULL is ignored. */
void ab_pages_release(void *pages, size_t bytes);

#endif
