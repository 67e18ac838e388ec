/* Shares are made by halving. Each cut divides the shares that are left as it divides the elements, so an
 * extent that is small or odd costs no balance while there are shares enough to follow it. */
#include "ops/tiling/range.h"

#include "base/memory.h"

#include <math.h>

/* A cut is good enough if it makes no share larger than the mean by more than this. */
static const double tolerance = 1.03;

size_t ab_range_count(const ab_range *range)
{
    size_t count = 1;
    for (size_t dim = 0; dim < range->rank; dim++)
        count *= range->end[dim] - range->begin[dim];
    return count;
}

/* `length` indices along `dim` go to the first `shares`. */
typedef struct cut {
    size_t dim, length, shares;
    double excess; /* of the larger side's shares over the mean, as a ratio */
} cut;

static size_t in_proportion(size_t whole, size_t part, size_t of)
{
    const size_t nearest = (size_t)((double)whole * (double)part / (double)of + 0.5);
    return AB_MIN(AB_MAX(nearest, 1), whole - 1);
}

static cut cut_along(size_t dim, size_t extent, size_t shares)
{
    cut made = {dim, extent / 2, shares / 2, 0};
    if (extent < shares)
        made.shares = in_proportion(shares, made.length, extent);
    else
        made.length = in_proportion(extent, made.shares, shares);
    const double first = (double)made.length / (double)made.shares,
                 second = (double)(extent - made.length) / (double)(shares - made.shares);
    made.excess = AB_MAX(first, second) * (double)shares / (double)extent;
    return made;
}

ab_range ab_range_share(ab_range range, size_t shares, size_t number)
{
    while (shares > 1) {
        cut best = {.excess = INFINITY};
        for (size_t dim = 0; dim < range.rank && best.excess > tolerance; dim++) {
            const size_t extent = range.end[dim] - range.begin[dim];
            const cut next = extent > 1 ? cut_along(dim, extent, shares) : best;
            best = next.excess < best.excess ? next : best;
        }
        if (best.shares == 0)
            break;
        const bool is_first = number < best.shares;
        (is_first ? range.end : range.begin)[best.dim] = range.begin[best.dim] + best.length;
        number -= is_first ? 0 : best.shares;
        shares = is_first ? best.shares : shares - best.shares;
    }
    if (number > 0)
        range.end[0] = range.begin[0];
    return range;
}
