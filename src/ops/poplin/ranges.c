/* Which entries of a convolution's input, weights and output meet in a product, and what follows from that:
 * the count of operations, and the canonical form.
 *
 * Along one dimension the three indices of a product satisfy one linear equation (ops/window.h). So
 * each value of the index with the fewest is tried, and the solutions for the other two are evenly spaced. */
#include "base/integers.h"
#include "ops/poplin/params.h"
#include "ops/window.h"

#include <string.h>

enum { INPUT = ABELE_POPLIN_INPUT, WEIGHTS = ABELE_POPLIN_WEIGHTS, OUTPUT = ABELE_POPLIN_OUTPUT, OPERANDS };

/* An IPU tile's multiply-accumulates per cycle are this many vectors, for types narrower than float. */
#define MATRIX_UNITS 16
#define MATRIX_UNITS_OF_IPU1 8

/* `factor` times an index from `first` to `last`, which is counted from entry `base` of its operand. */
typedef struct term {
    int64_t factor, first, last, base;
    int64_t least, most; /* in the solutions so far */
} term;

static term term_of(int64_t factor, abele_span range, size_t begin, size_t end)
{
    const int64_t base = (int64_t)begin, first = (int64_t)AB_MIN(AB_MAX(range.begin, begin), end);
    return (term){factor, first - base, (int64_t)AB_MIN(range.end, end) - 1 - base, base, INT64_MAX, -1};
}

static void note(term *t, int64_t index)
{
    t->least = AB_MIN(t->least, index);
    t->most = AB_MAX(t->most, index);
}

static int64_t remainder_of(int64_t value, int64_t divisor)
{
    return value - ab_divide_down(value, divisor) * divisor;
}

/* Returns the greatest common divisor, of which `*times` * a falls short by a multiple of b. */
static int64_t extended_gcd(int64_t a, int64_t b, int64_t *times)
{
    int64_t of_a = 1, of_b = 0;
    while (b != 0) {
        const int64_t quotient = a / b, rest = a % b, of_rest = of_a - quotient * of_b;
        a = b, of_a = of_b;
        b = rest, of_b = of_rest;
    }
    *times = a < 0 ? -of_a : of_a;
    return llabs(a);
}

/* Notes the solutions of x + y = sum, and returns how many there are. */
static int64_t solve_pair(term *x, term *y, int64_t sum)
{
    int64_t inverse;
    const int64_t divisor = extended_gcd(x->factor, y->factor, &inverse), period = llabs(y->factor) / divisor;
    if (sum % divisor != 0)
        return 0;
    const int64_t phase = (int64_t)((uint64_t)remainder_of(sum / divisor, period) *
                                    (uint64_t)remainder_of(inverse, period) % (uint64_t)period);

    /* What the ends of y leave for x. */
    const int64_t one = sum - y->factor * y->first, other = sum - y->factor * y->last;
    int64_t first =
        AB_MAX(x->first, AB_MIN(-ab_divide_down(-one, x->factor), -ab_divide_down(-other, x->factor)));
    int64_t last = AB_MIN(x->last, AB_MAX(ab_divide_down(one, x->factor), ab_divide_down(other, x->factor)));
    first += remainder_of(phase - first, period);
    last -= remainder_of(last - phase, period);
    if (first > last)
        return 0;
    note(x, first);
    note(x, last);
    note(y, (sum - x->factor * first) / y->factor);
    note(y, (sum - x->factor * last) / y->factor);
    return (last - first) / period + 1;
}

static int64_t narrow(const abele_poplin_params *params, size_t dim, abele_span ranges[OPERANDS])
{
    const abele_window *window = &params->windows[dim];
    const abele_window_extents extents = ab_poplin_extents(params, dim);
    const ab_slide slide = ab_slide_of(window, &extents);
    term terms[] = {[INPUT] = term_of(-slide.dilation, ranges[INPUT], window->input.truncate_lower,
                                      params->field[dim] - window->input.truncate_upper),
                    [WEIGHTS] = term_of(slide.per_tap, ranges[WEIGHTS], window->weights.truncate_lower,
                                        params->kernel[dim] - window->weights.truncate_upper),
                    [OUTPUT] =
                        term_of(slide.per_output, ranges[OUTPUT], (size_t)slide.begin, (size_t)slide.end)};
    size_t fewest = 0;
    for (size_t t = 1; t < OPERANDS; t++)
        if (terms[t].last - terms[t].first < terms[fewest].last - terms[fewest].first)
            fewest = t;

    int64_t products = 0;
    term *tried = &terms[fewest];
    for (int64_t index = tried->first; index <= tried->last; index++) {
        const int64_t found = solve_pair(&terms[(fewest + 1) % OPERANDS], &terms[(fewest + 2) % OPERANDS],
                                         -slide.origin - tried->factor * index);
        if (found > 0)
            note(tried, index);
        products += found;
    }
    for (size_t t = 0; t < OPERANDS; t++)
        ranges[t] = products == 0 ? (abele_span){0}
                                  : (abele_span){.begin = (size_t)(terms[t].base + terms[t].least),
                                                 .end = (size_t)(terms[t].base + terms[t].most + 1)};
    return products;
}

static int64_t find_used(const abele_poplin_params *params, size_t dim, abele_span used[OPERANDS])
{
    for (size_t t = 0; t < OPERANDS; t++)
        used[t] = (abele_span){.end = SIZE_MAX};
    return narrow(params, dim, used);
}

ptrdiff_t abele_poplin_params_narrow(const abele_poplin_params *params, size_t dim, abele_span ranges[3])
{
    if (!ab_poplin_has_rank(params) || !ab_given(ranges))
        return -1;
    if (dim >= params->rank) {
        abele_error_raise(ABELE_ERROR_INDEX, "no dimension %zu in a field of rank %zu", dim, params->rank);
        return -1;
    }
    abele_window_extents extents;
    return abele_window_measure(&params->windows[dim], params->field[dim], params->kernel[dim], &extents)
               ? narrow(params, dim, ranges)
               : -1;
}

/* ---- Counts ---- */

bool abele_poplin_params_operations(const abele_poplin_params *params, uint64_t *operations)
{
    if (!abele_poplin_params_check(params) || !ab_given(operations))
        return false;
    *operations = 2 * params->batch * params->groups * params->inputs * params->outputs;
    for (size_t dim = 0; dim < params->rank; dim++) {
        abele_span used[OPERANDS];
        *operations *= (uint64_t)find_used(params, dim, used);
    }
    return true;
}

bool abele_poplin_params_least_cycles(const abele_poplin_params *params, const abele_target *target,
                                      double *cycles)
{
    uint64_t operations;
    if (!ab_given(target) || !ab_given(cycles) || !abele_poplin_params_operations(params, &operations))
        return false;
    size_t per_cycle = abele_target_vector_width(target, params->input_type);
    if (abele_type_size(params->input_type) < sizeof(float))
        per_cycle *=
            strcmp(abele_target_architecture(target), "ipu1") == 0 ? MATRIX_UNITS_OF_IPU1 : MATRIX_UNITS;
    const uint64_t tiles = abele_target_get(target, ABELE_TARGET_TILES);
    *cycles = (double)operations / (double)(2 * per_cycle * tiles);
    return true;
}

/* ---- The canonical form ---- */

/* Truncates what is outside `used`, and pads in its place. */
static void keep_only(abele_transform *transform, abele_span used, size_t extent)
{
    const uint32_t lower = (uint32_t)used.begin, upper = (uint32_t)(extent - used.end);
    transform->pad_lower += (lower - transform->truncate_lower) * transform->step;
    transform->pad_upper += (upper - transform->truncate_upper) * transform->step;
    transform->truncate_lower = lower;
    transform->truncate_upper = upper;
    if (used.end - used.begin > 1)
        return;
    transform->step = 1;
    if (transform->flip)
        *transform = (abele_transform){lower, upper, 1, transform->pad_upper, transform->pad_lower, false};
}

/* Makes the outputs outside `used` padding, and truncates every position before and after the rest. */
static void compute_only(abele_transform *output, abele_span used, const abele_window_extents *extents)
{
    const size_t first = output->truncate_lower + (used.begin - output->pad_lower) * output->step;
    const size_t last = first + (used.end - 1 - used.begin) * output->step;
    *output = (abele_transform){
        (uint32_t)first,      (uint32_t)(extents->positions - 1 - last), first == last ? 1 : output->step,
        (uint32_t)used.begin, (uint32_t)(extents->output - used.end),    false};
}

/* The padding that ends up before or after the entries. */
static uint32_t *padding_at(abele_transform *transform, bool is_start)
{
    return is_start != transform->flip ? &transform->pad_lower : &transform->pad_upper;
}

static void cancel(uint32_t *one, uint32_t *other)
{
    const uint32_t shared = AB_MIN(*one, *other);
    *one -= shared;
    *other -= shared;
}

/* A convolution in which no entries meet has nothing but padding. */
static void make_empty(abele_poplin_params *params)
{
    for (size_t dim = 0; dim < params->rank; dim++)
        params->windows[dim] = (abele_window){
            {.truncate_upper = (uint32_t)params->field[dim], .step = 1, .pad_lower = 1},
            {.truncate_upper = (uint32_t)params->kernel[dim], .step = 1, .pad_lower = 1},
            {.truncate_upper = 1, .step = 1, .pad_upper = (uint32_t)ab_poplin_extents(params, dim).output}};
}

bool abele_poplin_params_canonicalise(abele_poplin_params *params)
{
    if (!abele_poplin_params_check(params))
        return false;
    for (size_t dim = 0; dim < params->rank; dim++) {
        abele_span used[OPERANDS];
        if (find_used(params, dim, used) == 0) {
            make_empty(params);
            break;
        }
        abele_window *window = &params->windows[dim];
        const abele_window_extents extents = ab_poplin_extents(params, dim);
        compute_only(&window->output, used[OUTPUT], &extents);
        keep_only(&window->input, used[INPUT], params->field[dim]);
        keep_only(&window->weights, used[WEIGHTS], params->kernel[dim]);

        /* The input needs no padding that only lies under the weights' padding, or under truncated outputs.
         */
        cancel(padding_at(&window->input, true), padding_at(&window->weights, true));
        cancel(padding_at(&window->input, false), padding_at(&window->weights, false));
        cancel(padding_at(&window->input, true), &window->output.truncate_lower);
        cancel(padding_at(&window->input, false), &window->output.truncate_upper);
    }
    return true;
}
