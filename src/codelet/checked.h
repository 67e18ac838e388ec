/* A module built again so that its code tells a checker of its memory accesses and bad subscripts. The other
 * half of this is ir/instrument.c, and the hooks that it calls in compat/codelet/abele_codelet/hooks.h. */
#ifndef AB_CODELET_CHECKED_H
#define AB_CODELET_CHECKED_H

#include "base/text.h"
#include "codelet/library.h"

/* The bits of a shadow byte that the code itself looks at. */
enum {
    AB_SHADOW_READABLE = 1, /* a load need not be reported */
    AB_SHADOW_WRITABLE = 2, /* nor need a store, which sets READABLE and FRESH */
    AB_SHADOW_FRESH = 4
};

typedef enum ab_access_kind {
    AB_ACCESS_COPY, /* a read that may only carry the bytes along */
    AB_ACCESS_USE,  /* a read of a value to compute with */
    AB_ACCESS_WRITE
} ab_access_kind;

/* What each byte of a local holds until it is set. */
enum { AB_UNSET_BYTE = 0xfb };

/* Begins the symbol of each of the user's mutable variables in a checked library. A dot ends its name. */
#define AB_VARIABLE_PREFIX "abele_variable_"

/* `caller` is the return address in the codelet. The functions are called on whichever thread runs it. */
typedef struct ab_hooks {
    uintptr_t region; /* `bytes` of memory, then as many of shadow, and then a few of slack */
    size_t bytes;

    /* Before each access that is not to the library's own data, and that no shadow allows. */
    void (*access)(uintptr_t address, size_t bytes, ab_access_kind kind, const void *caller);

    /* Before each access to the library's own variables, `offset` bytes into the library. */
    void (*variable)(size_t offset, size_t bytes, ab_access_kind kind, const void *caller);

    /* A local has come to exist, with no value. */
    void (*unset)(uintptr_t address, size_t bytes, const char *name);

    /* An index that is not below the `size` of a vector or row at `data`, or of a field of rows. */
    void (*subscript)(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller);
} ab_hooks;

typedef struct ab_checked_module ab_checked_module;

/* Builds through the cache. The module must outlive the result. */
ab_checked_module *ab_checked_module_create(ab_module *module);

/* NULL is ignored. */
void ab_checked_module_destroy(ab_checked_module *checked);

/* Whether a type of the module has AB_TRAIT_WAITS, which the first release's files do not record. */
bool ab_checked_module_waits(const ab_checked_module *checked, const ab_vertex_type *type);

/* Like ab_library_load. */
ab_library *ab_checked_module_load(const ab_checked_module *checked, const ab_hooks *hooks);

/* The name of the variable `offset` bytes into the library; empty if workers may share it. Any thread may
 * ask. */
ab_phrase ab_checked_module_variable(ab_checked_module *checked, size_t offset);

typedef struct ab_source_line {
    const char *file; /* belongs to the module; NULL if there is no line */
    int number;
} ab_source_line;

/* The innermost line of the user's own files that a call in one of the module's libraries was inlined from.
 * Any thread may ask. */
ab_source_line ab_checked_module_line(ab_checked_module *checked, const void *return_address);

#endif
