/* A product or a convolution divided among tiles.
 *
 * Each loop is cut evenly, and each combination of parts is the work of one tile. The tile receives what its
 * part reads, and computes partial sums. Tiles that differ only in depth or taps then each add up a share of
 * their sums. If that would take too much memory, each tile does its part in several rounds. */
#ifndef AB_OPS_TILING_DIVISION_H
#define AB_OPS_TILING_DIVISION_H

#include "ops/tiling/estimate.h"

/* On the slowest tile, over all rounds, with operands that are laid out as the division wants. */
typedef struct ab_division_cost {
    double exchange, compute, reduction; /* cycles; the last has the exchange of partial sums */
    double operand_bytes, partial_bytes, reduction_bytes;
} ab_division_cost;

typedef struct ab_division {
    size_t counts[AB_MAX_LOOPS]; /* of parts */
    size_t first_tile, tiles;    /* among those that it may use */
    size_t paired_loop;          /* along which neighbouring tiles differ */
    size_t rounds, serial_loop;
    ab_method method;
    ab_division_cost cost;
} ab_division;

/* The quickest that a search finds whose temporaries fit in `memory_proportion` of a tile, or else one that
 * comes near. It depends on its arguments alone, and not on the order of the operands' dimensions. The
 * contraction is not empty. */
ab_division ab_divide(const ab_contraction *contraction, const ab_chip *chip, double memory_proportion);

static inline double ab_division_cycles(const ab_division_cost *cost)
{
    return cost->exchange + cost->compute + cost->reduction;
}

/* Partial sums arrive where the operands were. */
static inline double ab_division_bytes(const ab_division_cost *cost)
{
    return cost->partial_bytes +
           (cost->operand_bytes > cost->reduction_bytes ? cost->operand_bytes : cost->reduction_bytes);
}

/* Whether the sums of one round are added to those of the round before. */
static inline bool ab_division_accumulates(const ab_division *division)
{
    return !ab_role_has_loop(AB_RESULT, division->serial_loop);
}

/* Tiles that share a range of an operand hold at least so many of its elements, or none. */
enum { AB_LEAST_RESULTS = 8, AB_LEAST_FACTORS = 64 };

/* The work of the division's tile `number`. */
typedef struct ab_part {
    size_t indices[AB_MAX_LOOPS], begin[AB_MAX_LOOPS], end[AB_MAX_LOOPS];
} ab_part;

ab_part ab_division_part(const ab_division *division, const ab_contraction *contraction, size_t number);

/* The elements of an operand that the tile should hold, which may be none. Over all tiles, they cover the
 * operand once. Those of the result are the ones that it adds up. */
ab_range ab_division_home(const ab_division *division, const ab_contraction *contraction, ab_role role,
                          const ab_part *part);

#endif
