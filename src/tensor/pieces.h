/* The limits on how many pieces anything is cut into.
 *
 * Bookkeeping aborts when memory runs out, but the number of pieces is the user's choice, and a few calls or
 * a small file can ask for billions. So they are counted first where that is cheap, and else as a list grows.
 * Each check fails with ABELE_ERROR_OVERFLOW past a limit, and with ABELE_ERROR_MEMORY if there is no room.
 * A stage that collects blocks carries on with the shortened list, so compiling, planning and making an
 * engine each end by failing if such an error has been recorded.
 */
#ifndef AB_TENSOR_PIECES_H
#define AB_TENSOR_PIECES_H

#include <abele/common.h>

enum {
    AB_MOST_BLOCKS = 1 << 24,     /* each is sorted and indexed several times: so many take about a minute */
    AB_MOST_INTERVALS = 1 << 28,  /* as for any other list that is saved */
    AB_UNCOUNTED_PIECES = 1 << 20 /* so few are not worth asking the kernel about */
};

/* Whether `what` may be cut into `count` blocks, or into `count` intervals of `bytes` each. */
bool ab_blocks_fit(const char *what, size_t count);
bool ab_intervals_fit(const char *what, size_t count, size_t bytes);

/* Whether a list of `count` blocks may have one more. It must be asked at every count. */
bool ab_list_may_grow(size_t count);

#endif
