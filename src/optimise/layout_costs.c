#include "optimise/layout_costs.h"

#include <math.h>

/* Starting the copies of a halo's sides and corners. */
static const double halo_pieces_ns = 50;

/* Planning a block, spread over as many runs as it takes to repay a compilation. */
static const double block_ns = 4;

static bool has_unequal_lanes(const ab_layout_use *use)
{
    const ab_gang_field *field = &use->plan->shapes->fields[use->field];
    return field->size.spread == AB_SPREAD_PER_LANE || field->row_size.spread == AB_SPREAD_PER_LANE;
}

/* The figures are nanoseconds for each
 * element: lanes of unequal sizes cannot be transposed together, and those that lie far apart are many
 * streams. */
double ab_layout_others_ns(const ab_layout *layout, const ab_traffic *others)
{
    const double *elements = others->elements;
    if (layout->width == 1)
        return AB_VECTOR_COPY_NS * (elements[AB_CONVERTED] + 2 * elements[AB_GATHERED]);
    const ab_layout_use *first = layout->uses.items;
    const double converted = has_unequal_lanes(first) ? 1.3 : first->plan->has_halos ? 0.45 : 0.2;
    return 0.03 * elements[AB_EXCHANGED] + converted * elements[AB_CONVERTED] +
           fmax(converted, AB_STRIDED_NS) * elements[AB_GATHERED];
}

/* What a use would spend on gathering in one step. */
static double gather_ns_after(const ab_optimised *program, const ab_layout *layout, const ab_layout_use *use)
{
    const double moved = ab_use_elements(use) * (ab_plan_writes(use->plan, use->field) ? 2 : 1);
    if (use->is_in_place)
        return 0;
    if (layout->width == 1)
        return fmax(ab_row_major_ns(program, use->plan, use->field), moved * AB_VECTOR_COPY_NS);
    if (!use->is_served)
        return moved * AB_STRIDED_NS;
    const double halos = fmax(ab_use_elements(use) - (double)layout->element_count, 0);
    return moved * AB_VECTOR_COPY_NS + use->strays * halos * AB_STRIDED_NS +
           (halos > 0
                ? halo_pieces_ns * (double)use->plan->gang_count * (1 + use->strays * (layout->width - 1))
                : 0);
}

double ab_layout_gain_ns(const ab_optimised *program, const ab_layout *layout, const ab_traffic *others)
{
    double held = 0, writes = 0, gain = 0;
    for (size_t h = 0; h < layout->holdings.count; h++)
        held += (double)ab_block_count(&layout->holdings.items[h].source);
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count;
         use++) {
        gain += use->plan->runs *
                (ab_row_major_ns(program, use->plan, use->field) - gather_ns_after(program, layout, use));
        if (ab_plan_writes(use->plan, use->field))
            writes += use->plan->runs * ab_use_elements(use) / (double)layout->element_count;
    }
    return gain - AB_GHOST_NS(layout->width) * writes * fmax(held - (double)layout->element_count, 0) -
           ab_layout_others_ns(layout, others) -
           block_ns * (double)layout->holdings.count * (1 + others->touches);
}

double ab_layout_most_gain_ns(const ab_optimised *program, const ab_layout *layout)
{
    double gain = 0;
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count; use++)
        gain += use->plan->runs * ab_row_major_ns(program, use->plan, use->field);
    return gain;
}

double ab_layout_row_major_ns(const ab_optimised *program, const ab_layout *layout)
{
    double total = ab_layout_most_gain_ns(program, layout);
    for (const ab_layout_use *use = layout->uses.items; use < layout->uses.items + layout->uses.count;
         use++) {
        double elements = 0;
        for (size_t f = 0; f < use->plan->type->field_count; f++)
            elements += use->plan->is_shared[f] ? 0 : use->plan->elements[f];
        total += use->plan->runs * use->plan->gangs_ns * ab_use_elements(use) / elements;
    }
    return total;
}
