/* Where the offsets put each window of a slice or an update, and moving the windows. */
#ifndef AB_OPS_SLICE_WINDOWS_H
#define AB_OPS_SLICE_WINDOWS_H

#include "ops/slice/slice_parameters.h"

/* What a box does in each of its groups: elements [begin, end) of windows [first, last), if their first
 * offset is in the band. */
typedef struct ab_slice_share {
    size_t first, last;
    size_t begin, end;
    size_t band_start, band_width;
} ab_slice_share;

typedef struct ab_slice_window {
    /* In order of precedence, among the offsets of one window. */
    enum { AB_WINDOW_FOUND, AB_WINDOW_SKIPPED, AB_WINDOW_KEPT, AB_WINDOW_ELSEWHERE, AB_WINDOW_REFUSED } fate;
    size_t starts[ABELE_MAX_RANK]; /* by dimension of the table; only those that are sliced are set */
    size_t bad_dim;                /* of one that is refused */
    int64_t bad_offset;
} ab_slice_window;

/* Reads nothing but the offsets. */
void ab_slice_find_window(const abele_kernel_call *call, size_t group, size_t number,
                          const ab_slice_share *part, ab_slice_window *found);

/* Moves a share of groups [first, last). Fails at an offset that is refused. */
bool ab_slice_move(const abele_kernel_call *call, bool is_update, size_t first, size_t last,
                   ab_slice_share part);

#endif
