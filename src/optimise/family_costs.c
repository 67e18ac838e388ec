/* What a step of a family costs beyond its arithmetic, in nanoseconds of all threads together. */
#include "optimise/family_plan.h"

#include "executable/field_layout.h"
#include "runtime/copy.h"

#include <math.h>

/* A byte from main memory, and what each run of bytes adds before the prefetcher finds it. */
static const double byte_ns = 0.08, run_ns = 60;

/* ---- Gathering ---- */

static double gather_ns(const ab_field *field)
{
    const size_t size = abele_type_size(field->view.type);
    const ab_field_layout layout = ab_field_layout_of(field, size);
    free(layout.starts);
    double total = 0;
    for (size_t b = 0; layout.spacing == AB_ROWS_SCATTERED && b < field->view.block_count; b++) {
        ab_copy_pair pair;
        const ab_copy_shape shape = ab_copy_shape_of(&field->view.blocks[b], size, &pair);
        total += ab_copy_cost(&shape);
    }
    return total;
}

/* An Output is gathered too, since what its vertex leaves unwritten must be kept. */
static double trips(const ab_family_plan *plan, size_t field)
{
    return ab_plan_writes(plan, field) ? 2 : 1;
}

double ab_plain_gather_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field)
{
    enum { SAMPLES = 16, PRIME = 7919 };
    const size_t count = plan->family->member_count, samples = AB_MIN(count, SAMPLES);
    double total = 0;
    for (size_t s = 0; s < samples && plan->elements[field] > 0; s++)
        total += gather_ns(ab_member_field(program, plan, (s * count + s * PRIME % count) / samples, field));
    return total * (double)count / (double)samples * trips(plan, field);
}

/* ---- Memory ---- */

static double bytes_of(const ab_family_plan *plan, size_t field)
{
    return plan->is_shared[field]
               ? 0
               : plan->elements[field] * (double)abele_type_size(plan->type->fields[field].type);
}

static double all_bytes(const ab_family_plan *plan)
{
    double bytes = 0;
    for (size_t f = 0; f < plan->type->field_count; f++)
        bytes += bytes_of(plan, f);
    return bytes;
}

/* The share of its data that a step finds in no cache. Blocking in time leans by whole gangs, so it saves
 * less the larger they are. */
static double missed_share(const ab_optimised *program, const ab_family_plan *plan, unsigned width)
{
    const double cache = (double)program->aim.shared_cache_bytes, bytes = all_bytes(plan),
                 item = bytes * width / (double)plan->family->member_count;
    if (bytes <= cache * (double)program->aim.threads)
        return 0;
    return plan->is_looped ? fmin(1, 0.1 + (plan->has_halos ? 5 * item / cache : 0)) : 1;
}

static double halo_elements(const ab_family_plan *plan)
{
    const size_t written = ab_largest_field(plan, true), read = ab_largest_field(plan, false);
    if (!plan->has_halos || written == AB_ABSENT || read == AB_ABSENT || plan->is_shared[read])
        return 0;
    return fmax(plan->elements[read] - plan->elements[written], 0);
}

/* For plain calls. Long rows of a halo are copied as vectors, and the ends of other rows one by one. */
static double halo_copy_ns(const ab_optimised *program, const ab_family_plan *plan)
{
    enum { LONG_ROW = 256 };
    const double halos = halo_elements(plan);
    if (halos == 0)
        return 0;
    const size_t count = plan->family->member_count;
    const ab_field *read = ab_member_field(program, plan, count / 2, ab_largest_field(plan, false)),
                   *written = ab_member_field(program, plan, count / 2, ab_largest_field(plan, true));
    const size_t rows = ab_row_size(read) >= LONG_ROW && read->row_count > written->row_count
                            ? read->row_count - written->row_count
                            : 0;
    const double in_rows = fmin((double)(count * rows * ab_row_size(read)), halos);
    return in_rows * AB_VECTOR_COPY_NS + (halos - in_rows) * AB_GHOST_NS(1);
}

/* Arithmetic and waiting overlap, though not wholly. */
double ab_with_memory_ns(const ab_optimised *program, const ab_family_plan *plan, unsigned width,
                         double in_cache_ns)
{
    const double copies_ns = !plan->has_copies ? 0
                             : width > 1       ? halo_elements(plan) * 2 * AB_VECTOR_COPY_NS
                                               : halo_copy_ns(program, plan);
    return hypot(in_cache_ns, missed_share(program, plan, width) * all_bytes(plan) * byte_ns) + copies_ns;
}

static double stall_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field, unsigned width)
{
    const ab_block *block =
        ab_main_block(&ab_member_field(program, plan, plan->family->member_count / 2, field)->view);
    if (!block || ab_block_is_contiguous(block))
        return 0;
    const double runs = (double)ab_block_run_count(block) * (double)plan->family->member_count;
    return missed_share(program, plan, width) * fmin(runs * run_ns, 2 * bytes_of(plan, field) * byte_ns);
}

/* ---- Whole steps ---- */

static double plain_field_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field)
{
    return ab_plain_gather_ns(program, plan, field) + stall_ns(program, plan, field, 1);
}

double ab_row_major_ns(const ab_optimised *program, const ab_family_plan *plan, size_t field)
{
    if (plan->width == 1)
        return plain_field_ns(program, plan, field);
    return plan->is_shared[field] ? 0
                                  : plan->elements[field] * AB_TRANSPOSE_NS * trips(plan, field) +
                                        stall_ns(program, plan, field, plan->width);
}

double ab_plain_step_ns(const ab_optimised *program, const ab_family_plan *plan)
{
    double total = plan->plain_ns;
    for (size_t f = 0; f < plan->type->field_count; f++)
        total += plain_field_ns(program, plan, f);
    return total;
}

double ab_gang_step_ns(const ab_optimised *program, const ab_family_plan *plan)
{
    double total = plan->gangs_ns;
    for (size_t f = 0; f < plan->type->field_count; f++)
        total += ab_row_major_ns(program, plan, f);
    return total;
}

double ab_best_plain_step_ns(const ab_optimised *program, const ab_family_plan *plan)
{
    const size_t written = ab_largest_field(plan, true);
    const double halos = plan->has_copies ? 0 : halo_elements(plan);
    const double as_given = ab_plain_step_ns(program, plan);
    if (halos > 0 && plan->type->fields[written].form != ABELE_FORM_ROWS)
        return as_given;
    const double by_block = plan->plain_ns + halos * AB_GHOST_NS(1),
                 growth = halos > 0 ? halos / plan->elements[written] : 0;
    return by_block * ab_growth_surcharge(growth - AB_FREE_GROWTH) < as_given ? by_block : as_given;
}
