/* Which tile of a division does what, and holds what. */
#include "ops/tiling/division.h"

#include "base/memory.h"

ab_part ab_division_part(const ab_division *division, const ab_contraction *contraction, size_t number)
{
    ab_part part = {0};
    part.indices[division->paired_loop] = number % division->counts[division->paired_loop];
    number /= division->counts[division->paired_loop];
    for (size_t loop = ab_contraction_loops(contraction); loop-- > 0;) {
        const size_t extent = contraction->extents[loop], count = division->counts[loop];
        if (loop != division->paired_loop) {
            part.indices[loop] = number % count;
            number /= count;
        }
        part.begin[loop] = ab_even_cut(extent, count, part.indices[loop]);
        part.end[loop] = ab_even_cut(extent, count, part.indices[loop] + 1);
    }
    return part;
}

/* Windows overlap, so the input is cut along the loop that has more parts, and shared along the other. */
static size_t leading_loop(const ab_division *division, size_t dim)
{
    const size_t outputs = AB_OUTPUT_LOOP(dim), taps = AB_TAP_LOOP(dim);
    return division->counts[outputs] >= division->counts[taps] ? outputs : taps;
}

/* How many parts in a row along a loop share a range of an operand: all, one, or, where the input has fewer
 * entries than the loop has parts, a few. */
static size_t sharers_along(const ab_division *division, const ab_contraction *contraction, ab_role role,
                            size_t loop)
{
    const size_t count = division->counts[loop], dim = (loop - AB_PLAIN_LOOPS) / 2;
    if (role != AB_LEFT || loop < AB_PLAIN_LOOPS)
        return ab_role_has_loop(role, loop) ? 1 : count;
    return loop == leading_loop(division, dim) ? ab_divide_up(count, contraction->field[dim]) : count;
}

ab_range ab_division_home(const ab_division *division, const ab_contraction *contraction, ab_role role,
                          const ab_part *part)
{
    ab_range shared = ab_contraction_touched(contraction, role, part->begin, part->end);
    for (size_t dim = 0; role == AB_LEFT && dim < contraction->rank; dim++) {
        const ab_slide *slide = &contraction->slides[dim];
        const size_t loop = leading_loop(division, dim),
                     run = sharers_along(division, contraction, role, loop);
        const size_t count = division->counts[loop] / run, forwards = part->indices[loop] / run;
        if (forwards == count)
            return (ab_range){.rank = shared.rank};
        const bool is_reversed = (loop == AB_OUTPUT_LOOP(dim) ? slide->per_output : slide->per_tap) < 0;
        const size_t index = is_reversed ? count - 1 - forwards : forwards;
        shared.begin[AB_LEADING_DIMS + dim] = ab_even_cut(contraction->field[dim], count, index);
        shared.end[AB_LEADING_DIMS + dim] = ab_even_cut(contraction->field[dim], count, index + 1);
    }

    /* If some sharers hold nothing, they are different ones for each range. */
    size_t sharers = 1, number = 0, range_number = 0;
    for (size_t loop = 0; loop < ab_contraction_loops(contraction); loop++) {
        const size_t run = sharers_along(division, contraction, role, loop);
        sharers *= run;
        number = number * run + part->indices[loop] % run;
        range_number = range_number * (division->counts[loop] / run) + part->indices[loop] / run;
    }
    const size_t least = role == AB_RESULT ? AB_LEAST_RESULTS : AB_LEAST_FACTORS;
    const size_t holders = AB_MIN(sharers, AB_MAX(ab_range_count(&shared) / least, 1));
    number = (number + range_number * holders) % sharers;
    return number < holders ? ab_range_share(shared, holders, number) : (ab_range){.rank = shared.rank};
}
