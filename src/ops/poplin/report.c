/* The division of a convolution, as numbers and as text. */
#include "ops/poplin/contraction.h"
#include "ops/tiling/mapping.h"

#include <abele/poplin_plan.h>
#include <inttypes.h>
#include <math.h>

typedef struct report {
    ab_contraction contraction;
    ab_division division; /* of no tiles, if there is nothing to multiply */
} report;

static bool find_report(const abele_graph *graph, const abele_poplin_params *params,
                        const abele_poplin_options *options, report *found)
{
    *found = (report){0};
    options = ab_poplin_options_or_defaults(options);
    if (!ab_given(graph) || !options || !ab_poplin_contraction(params, options, &found->contraction))
        return false;
    if (!ab_contraction_is_empty(&found->contraction))
        found->division = ab_divide_on(graph, &found->contraction, options->memory_proportion);
    return true;
}

static abele_poplin_cost cost_of(double cycles, double bytes)
{
    return (abele_poplin_cost){(uint64_t)ceil(AB_MIN(cycles, 0x1p60)), (uint64_t)ceil(AB_MIN(bytes, 0x1p60))};
}

static abele_poplin_plan plan_of(const ab_division *division)
{
    const ab_division_cost *cost = &division->cost;
    abele_poplin_plan plan = {sizeof plan,
                              division->tiles,
                              division->rounds,
                              cost_of(cost->exchange, cost->operand_bytes),
                              cost_of(cost->compute, cost->partial_bytes),
                              cost_of(cost->reduction, cost->reduction_bytes),
                              cost_of(0, ab_division_bytes(cost))};
    plan.total.cycles = plan.exchange.cycles + plan.compute.cycles + plan.reduction.cycles;
    return plan;
}

bool abele_poplin_plan_find(const abele_graph *graph, const abele_poplin_params *params,
                            const abele_poplin_options *options, abele_poplin_plan *plan)
{
    report found;
    if (!ab_given(plan) || !find_report(graph, params, options, &found))
        return false;
    if (plan->struct_size < sizeof *plan)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "a plan's struct_size is %zu; set it to sizeof(abele_poplin_plan)", plan->struct_size);
    *plan = plan_of(&found.division);
    return true;
}

/* ---- Text ---- */

static ab_phrase loop_phrase(size_t loop)
{
    static const char *const plain[] = {"groups", "batch (rows)", "output channels (columns)",
                                        "input channels (depth)"};
    const size_t dim = (loop - AB_PLAIN_LOOPS) / 2;
    return loop < AB_PLAIN_LOOPS
               ? ab_phrase_of("%s", plain[loop])
               : ab_phrase_of("%s, dimension %zu", loop == AB_TAP_LOOP(dim) ? "kernel" : "output field", dim);
}

static void put_cuts(FILE *out, const report *self)
{
    const ab_division *division = &self->division;
    fprintf(out, "  %-28s %10s %8s %8s %12s\n", "Loop", "extent", "tiles", "rounds", "largest part");
    for (size_t loop = 0; loop < ab_contraction_loops(&self->contraction); loop++) {
        const size_t extent = self->contraction.extents[loop], count = division->counts[loop];
        const size_t rounds = loop == division->serial_loop ? division->rounds : 1;
        if (extent > 1)
            fprintf(out, "  %-28s %10zu %8zu %8zu %12zu\n", loop_phrase(loop).text, extent, count, rounds,
                    ab_divide_up(ab_divide_up(extent, count), rounds));
    }
}

static void put_cost(FILE *out, const char *phase, abele_poplin_cost cost)
{
    fprintf(out, "  %-28s %10" PRIu64 " %17" PRIu64 "\n", phase, cost.cycles, cost.bytes);
}

char *abele_poplin_plan_describe(const abele_graph *graph, const abele_poplin_params *params,
                                 const abele_poplin_options *options)
{
    static const char *const methods[AB_METHODS] = {
        [AB_METHOD_SLIDING] = "the matrix unit, which holds the weights",
        [AB_METHOD_PATCHES] = "the matrix unit, which holds the weights, on patches of the input",
        [AB_METHOD_SWAPPED] = "the matrix unit, which holds the input",
        [AB_METHOD_VECTORS] = "vector instructions"};
    report found;
    if (!find_report(graph, params, options, &found))
        return NULL;
    const ab_division *division = &found.division;
    if (division->tiles == 0)
        return ab_format("Plan: there is nothing to multiply.\n");

    ab_text text;
    FILE *out = ab_text_open(&text);
    fprintf(out, "Plan: tiles %zu to %zu, with %s partial sums, by %s\n", division->first_tile,
            division->first_tile + division->tiles - 1, abele_type_name(found.contraction.partials_type),
            methods[division->method]);
    put_cuts(out, &found);
    const abele_poplin_plan plan = plan_of(division);
    fprintf(out, "  %-28s %10s %17s\n", "On one tile", "cycles", "temporary bytes");
    put_cost(out, "exchange", plan.exchange);
    put_cost(out, "compute", plan.compute);
    put_cost(out, "reduction", plan.reduction);
    put_cost(out, "total", plan.total);
    return ab_text_close(&text);
}
