/* A module built again so that its code tells a checker of its memory accesses and bad subscripts. The other
 * half of this is compat/codelet/abele_codelet/hooks.h. */
#ifndef AB_CODELET_CHECKED_H
#define AB_CODELET_CHECKED_H

#include "codelet/library.h"

/* The bits of a shadow byte that the code itself looks at. */
enum {
    AB_SHADOW_READABLE = 1, /* a load need not be reported */
    AB_SHADOW_WRITABLE = 2, /* nor need a store, which sets READABLE and FRESH */
    AB_SHADOW_FRESH = 4
};

/* `caller` is the return address in the codelet. The functions are called on whichever thread runs it. */
typedef struct ab_hooks {
    uintptr_t region; /* `bytes` of memory, then as many of shadow, and then a few of slack */
    size_t bytes;

    /* Before each access that is not to the library's own data, and that no shadow allows. */
    void (*access)(uintptr_t address, size_t bytes, bool is_write, const void *caller);

    /* An index that is not below the `size` of a vector or row at `data`, or of a field of rows. */
    void (*subscript)(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller);
} ab_hooks;

typedef struct ab_checked_module ab_checked_module;

/* Builds through the cache. The module must outlive the result. */
ab_checked_module *ab_checked_module_create(ab_module *module);

/* NULL is ignored. */
void ab_checked_module_destroy(ab_checked_module *checked);

/* Like ab_library_load. */
ab_library *ab_checked_module_load(const ab_checked_module *checked, const ab_hooks *hooks);

typedef struct ab_source_line {
    const char *file; /* belongs to the module; NULL if there is no line */
    int number;
} ab_source_line;

/* The innermost line of the user's own files that a call in one of the module's libraries was inlined from.
 * Any thread may ask. */
ab_source_line ab_checked_module_line(ab_checked_module *checked, const void *return_address);

#endif
