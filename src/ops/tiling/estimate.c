/* The matrix unit takes a block of weights, and the workers then share the rows that pass it. So a part is
 * quick if it has whole blocks, and many rows for each. */
#include "ops/tiling/estimate.h"

#include "base/memory.h"

/* For counts that may be beyond any integer. */
static double up(double count)
{
    if (count > 0x1p52)
        return count;
    const double whole = (double)(int64_t)count;
    return whole + (whole < count);
}

/* `lines` is how many separate runs the rows come in, or 0 if they are one array. */
static double passing_cycles(const ab_chip *chip, ab_matrix_unit unit, double rows, double lines)
{
    const double workers = (double)chip->workers;
    return ab_fitted_costs.block +
           workers * (up(rows / workers) * (double)unit.cycles + up(lines / workers) * ab_fitted_costs.line);
}

ab_part_cost ab_part_cost_of(const ab_contraction *contraction, const ab_chip *chip, ab_matrix_unit unit,
                             const size_t *part)
{
    const double groups = (double)part[AB_LOOP_GROUPS], columns = (double)part[AB_LOOP_COLUMNS],
                 depth = (double)part[AB_LOOP_DEPTH];

    /* Where the input is dilated or padded, a tap meets it at only some outputs, and some may be met by no
     * tap. */
    double taps = 1, longest_line = 1, rows = (double)part[AB_LOOP_ROWS], rows_of_tap = rows, reach = rows;
    for (size_t dim = 0; dim < contraction->rank; dim++) {
        const size_t outputs = part[AB_OUTPUT_LOOP(dim)], length = part[AB_TAP_LOOP(dim)];
        const double met = AB_MIN(up((double)outputs / (double)contraction->slides[dim].dilation),
                                  (double)contraction->field[dim]);
        taps *= (double)length;
        rows *= AB_MIN((double)outputs, met * (double)length);
        rows_of_tap *= met;
        longest_line = AB_MAX(longest_line, met);
        reach *= (double)ab_contraction_reach(contraction, dim, outputs, length);
    }

    ab_part_cost cost = {
        .elements = {groups * rows * columns, groups * reach * depth, groups * columns * depth * taps},
        .patch_elements = groups * rows * depth * taps};
    const double wide = (double)unit.columns, deep = (double)unit.depth;
    const double size = (double)abele_type_size(contraction->input_type);
    const double column_blocks = groups * up(columns / wide), patch_blocks = up(depth * taps / deep);
    const double lines = taps > 1 ? rows_of_tap / longest_line : 0;
    const double patching = taps > 1 ? cost.patch_elements * size / (double)chip->vector_bytes : 0;
    cost.cycles[AB_METHOD_SLIDING] =
        column_blocks * up(depth / deep) * taps * passing_cycles(chip, unit, rows_of_tap, lines);
    cost.cycles[AB_METHOD_PATCHES] =
        patching + column_blocks * patch_blocks * passing_cycles(chip, unit, rows, 0);
    cost.cycles[AB_METHOD_SWAPPED] =
        patching + groups * up(rows / wide) * patch_blocks * passing_cycles(chip, unit, columns, 0);
    cost.cycles[AB_METHOD_VECTORS] = cost.elements[AB_RIGHT] * rows_of_tap * size /
                                         (double)chip->vector_bytes * ab_fitted_costs.vector_step +
                                     cost.elements[AB_RESULT] * ab_fitted_costs.vector_result;
    for (ab_method method = 0; method < AB_METHODS; method++)
        cost.cycles[method] += ab_fitted_costs.start;
    return cost;
}
