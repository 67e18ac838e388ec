/* How much memory this process can use before the kernel kills something. Swap counts, and so do files that
 * the kernel can drop from its cache. */
#ifndef AB_BASE_HEADROOM_H
#define AB_BASE_HEADROOM_H

#include <abele/common.h>

/* Smaller blocks are not checked: asking the kernel takes longer than making a small engine. */
enum { AB_HEADROOM_FROM = 4 << 20 };

typedef struct ab_headroom {
    size_t total;       /* if nothing else ran */
    size_t free;        /* beyond what is in use now, by this process too */
    const char *source; /* for messages: what sets the tightest limit, such as "this machine" */
} ab_headroom;

/* The least that the machine and the process's control groups, of either version, allow. It reads /proc and
 * /sys under `root`, which is "" outside tests. What cannot be read sets no limit. */
ab_headroom ab_headroom_measure(const char *root);

/* The same, unless ABELE_MEMORY_LIMIT replaces it. Fails with ABELE_ERROR_OPTION. */
bool ab_headroom_here(ab_headroom *headroom);

/* Like malloc, for bytes that are about to be filled: it also gives NULL if the memory is not free. */
void *ab_alloc_if_room(size_t bytes);

/* Whether that would succeed, for memory that is about to be taken in many pieces. */
bool ab_has_room(size_t bytes);

#endif
