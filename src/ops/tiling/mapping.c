/* See mapping.h. */
#include "ops/tiling/mapping.h"

#include "ops/common.h"

ab_division ab_divide_on(const abele_graph *graph, const ab_contraction *contraction,
                         double memory_proportion)
{
    const ab_chip chip = ab_chip_of(abele_graph_target(graph));
    return ab_divide(contraction, &chip, memory_proportion);
}

bool ab_map_operand(abele_graph *graph, const abele_tensor *tensor, const ab_contraction *contraction,
                    ab_role role, double memory_proportion)
{
    if (!ab_given(graph) || !ab_given(tensor))
        return false;
    if (ab_contraction_is_empty(contraction))
        return abele_graph_map_linearly(graph, tensor, NULL);
    const ab_division division = ab_divide_on(graph, contraction, memory_proportion);
    const ab_range whole = ab_contraction_operand(contraction, role);
    tensor = abele_tensor_reshape(tensor, whole.rank, whole.end);
    bool ok = tensor != NULL;
    for (size_t number = 0; ok && number < division.tiles; number++) {
        const ab_part part = ab_division_part(&division, contraction, number);
        const ab_range home = ab_division_home(&division, contraction, role, &part);
        ok = ab_range_count(&home) == 0 ||
             abele_graph_map(graph, abele_tensor_crop(tensor, home.rank, home.begin, home.end),
                             division.first_tile + number);
    }
    return ok;
}
