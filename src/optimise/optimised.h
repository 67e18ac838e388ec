/* The optimiser's private copy of an executable, and what the host back end asks of it. */
#ifndef AB_OPTIMISE_OPTIMISED_H
#define AB_OPTIMISE_OPTIMISED_H

#include "runtime/backend.h"

typedef struct ab_optimised ab_optimised;

/* What passes may assume of the machine. None of it changes a result. */
typedef struct ab_optimiser_aim {
    size_t threads;
    size_t cache_bytes; /* that one thread can count on */
    size_t shared_cache_bytes;
    unsigned lanes;          /* in a gang; 0 if nothing may be compiled */
    double compile_above_ns; /* the work in one run that repays a compilation */
    bool has_threaded_workers;
    bool is_eager; /* for tests: gangs and layouts are made whatever they cost */
} ab_optimiser_aim;

/* NULL is ignored. */
void ab_optimised_destroy(ab_optimised *optimised);

/* The copy. It has the original's variables and steps under the same numbers, and more steps after them. */
const abele_executable *ab_optimised_executable(const ab_optimised *optimised);

/* The calls below take NULL for an executable that has not been optimised. */

enum {
    AB_MOST_STRETCH_PARTS = 6,
    /* The host plans so many compute sets and kernels together, as conflicts grow with the square. */
    AB_MOST_SETS_IN_WINDOW = 16
};

/* Gives the stretches that run, one after another, in place of one of the flow's, and returns their number.
 * Any other stretch is given as it is. */
size_t ab_optimised_stretches(const ab_optimised *optimised, const ab_stretch *stretch,
                              ab_stretch parts[AB_MOST_STRETCH_PARTS]);

/* Two of several parts are brackets round a third: the first borrows elements that the program does not
 * write, and the second puts them back. So an interruption must not cut either short, nor leave out only the
 * second. */
static inline bool ab_is_bracket(size_t part, size_t count)
{
    return count > 1 && (part + 4 == count || part + 2 == count);
}

/* Where the elements of one of the original's views now are, with the blocks in the best order for copying. A
 * view for writing may have several elements at a place. */
ab_view ab_optimised_view(ab_optimised *optimised, const ab_view *view, bool is_written);

/* Kernel steps that run together, a slab at a time: slab s of a member is its first stage from
 * `s * thickness` on along `dim`. No slab touches what another writes. Only the last member has more stages.
 */
typedef struct ab_fusion {
    size_t slab_count, member_count;
    const struct ab_fused_member {
        size_t step, dim, thickness;
    } * members;

    /* Variables that the step makes and uses up, each slab a range of its own. It needs no storage for them.
     */
    size_t contracted_count;
    const uint32_t *contracted;

    /* Or there are no slabs, and the members are a layer and a map that follows it cell by cell. If the
     * layer's result is held, it is in scratch memory where the map reads it. */
    bool is_tail, holds_result;
} ab_fusion;

/* Its place among the contracted variables, or AB_ABSENT. */
size_t ab_fusion_find_contracted(const ab_fusion *fusion, uint32_t variable);

/* What a kernel step of the copy is made of, or NULL if it is a plain one. */
const ab_fusion *ab_optimised_fusion(const ab_optimised *optimised, size_t step);

/* Whether a step of the copy gives the same result for as long as the variables that it reads are not
 * written. Its stretches do not write them, and no other step writes that result. */
bool ab_optimised_is_kept(const ab_optimised *optimised, size_t step);

typedef void ab_origin_visitor(void *context, size_t step, double weight);

/* Divides `weight` among the user's steps whose work a step of the copy does. */
void ab_optimised_each_origin(const ab_optimised *optimised, size_t step, double weight,
                              ab_origin_visitor *visit, void *context);

#endif
