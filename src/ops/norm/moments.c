/* See moments.h. Term t of a line is added to partial sum t % LANES, and those are folded in halves. Vectors
 * run along the terms or across the lines, as the strides suit, and the bits are the same. */
#include "ops/norm/moments.h"

#include "ops/patch.h"
#include "ops/vector/versions.h"

#include <string.h>

enum { SUMS, PRODUCTS, A, B }; /* without B, it is A */

enum {
    LANES = 8,     /* changing it changes how sums are rounded */
    WIDTH = 128,   /* lines that are summed side by side */
    STAGED = 2048, /* elements that are gathered at once; a multiple of LANES * WIDTH */
    LINE_GRAIN = 64
};

typedef struct scratch {
    double partials[2][LANES * WIDTH];
    double staged[2][STAGED];
} scratch;

static bool plan_moments(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    bool is_valid = (call->operand_count == B || call->operand_count == B + 1) &&
                    call->parameter_bytes == 0 && operands[A].rank == 3;
    for (size_t o = 0; is_valid && o < call->operand_count; o++)
        is_valid = (o < A ? operands[o].type == ABELE_DOUBLE : ab_is_floating(operands[o].type)) &&
                   operands[o].rank == (o < A ? 2 : 3) &&
                   memcmp(operands[o].shape, operands[A].shape, operands[o].rank * sizeof(size_t)) == 0;
    if (!is_valid)
        return ab_fail(ABELE_ERROR_ARGUMENT, "moments: the operands do not fit each other");
    const size_t *shape = operands[A].shape;
    plan->never_fails = true;
    plan->spaces[0] = (abele_space){
        operands[SUMS].count ? 2 : 0, {shape[0], shape[1]}, {1, LINE_GRAIN}, 6 * (double)shape[2]};
    plan->strided = ABELE_ALL_OPERANDS;
    plan->scratch_bytes = sizeof(scratch);
    plan->cycles = 2 * operands[A].count * ab_operation(ABELE_OP_ADD)->cycles;
    return true;
}

static void touch_moments(const abele_kernel_call *call, size_t stage, const abele_box *box,
                          abele_region_visitor *visit, void *context)
{
    (void)stage;
    const size_t begin[] = {box->begin[0], box->begin[1], 0},
                 end[] = {box->end[0], box->end[1], call->operands[A].shape[2]};
    for (size_t o = 0; o < call->operand_count; o++)
        if (call->operands[o].count > 0)
            visit(context, &(abele_region){o, call->operands[o].rank, call->operands[o].shape, begin, end});
}

/* ---- The loops ---- */

/* Some terms of some lines. Those of `a` and `b` are both floats or both doubles. */
typedef struct block {
    ab_patch a, b;
    size_t width, terms;
    double *sums, *products; /* [LANES][width] */
} block;

AB_INLINED double term_at(const void *data, ptrdiff_t index, bool is_double)
{
    return is_double ? ((const double *)data)[index] : ((const float *)data)[index];
}

/* Of one line, whose terms are adjacent. */
AB_INLINED void add_along(const block *self, bool is_double)
{
    double sums[LANES], products[LANES];
    memcpy(sums, self->sums, sizeof sums);
    memcpy(products, self->products, sizeof products);
    const char *a = self->a.data, *b = self->b.data;
    const ptrdiff_t terms = (ptrdiff_t)self->terms, whole = terms / LANES * LANES;
    for (ptrdiff_t at = 0; at < whole; at += LANES) {
#pragma GCC unroll 8
        for (ptrdiff_t lane = 0; lane < LANES; lane++) {
            const double term = term_at(a, at + lane, is_double);
            sums[lane] += term;
            products[lane] += term * term_at(b, at + lane, is_double);
        }
    }
    memcpy(self->sums, sums, sizeof sums);
    memcpy(self->products, products, sizeof products);
    for (ptrdiff_t at = whole; at < terms; at++) {
        self->sums[at - whole] += term_at(a, at, is_double);
        self->products[at - whole] += term_at(a, at, is_double) * term_at(b, at, is_double);
    }
}

/* Of lines that are adjacent. */
AB_INLINED void add_across(const block *self, bool is_double)
{
    const char *a = self->a.data, *b = self->b.data;
    const ptrdiff_t width = (ptrdiff_t)self->width, a_pitch = self->a.line_stride,
                    b_pitch = self->b.line_stride;
    for (ptrdiff_t at = 0; at < (ptrdiff_t)self->terms; at++) {
        double *restrict sums = self->sums + at % LANES * width, *restrict products =
                                                                     self->products + at % LANES * width;
#pragma omp simd
        for (ptrdiff_t line = 0; line < width; line++) {
            const double term = term_at(a, at * a_pitch + line, is_double);
            sums[line] += term;
            products[line] += term * term_at(b, at * b_pitch + line, is_double);
        }
    }
}

AB_INLINED void add_any(const block *self)
{
    const bool is_double = self->a.type == ABELE_DOUBLE;
    if (self->width == 1 && is_double)
        add_along(self, true);
    else if (self->width == 1)
        add_along(self, false);
    else if (is_double)
        add_across(self, true);
    else
        add_across(self, false);
}

AB_VERSIONS(add_block, (self), add_any(self), const block *self)

AB_INLINED void fold_lanes(double *partials, size_t width)
{
#pragma omp simd
    for (size_t line = 0; line < width; line++) {
        const double *p = partials + line;
        partials[line] = ((p[0] + p[4 * width]) + (p[2 * width] + p[6 * width])) +
                         ((p[width] + p[5 * width]) + (p[3 * width] + p[7 * width]));
    }
}

AB_VERSIONS(fold, (partials, width), fold_lanes(partials, width), double *partials, size_t width)

/* ---- Boxes ---- */

typedef struct summer {
    const abele_kernel_call *call;
    const abele_array *a, *b;
    abele_type type; /* in which terms are read */
    size_t table, line, width;
} summer;

static bool is_in_place(const summer *self, const abele_array *array)
{
    return array->type == self->type && array->strides[self->width > 1 ? 1 : 2] == 1;
}

/* Terms from `first` on, with a unit stride in the direction of the vectors. */
static ab_patch fetch(const summer *self, const abele_array *array, size_t first, size_t terms, void *room)
{
    const ptrdiff_t *strides = array->strides;
    const ptrdiff_t offset = (ptrdiff_t)self->table * strides[0] + (ptrdiff_t)self->line * strides[1] +
                             (ptrdiff_t)first * strides[2];
    const bool is_across = self->width > 1;
    const ab_patch lying = {(char *)array->data + offset * (ptrdiff_t)abele_type_size(array->type),
                            array->type, strides[2], strides[is_across ? 1 : 2]};
    if (is_in_place(self, array))
        return lying;
    const ab_patch staged = {room, self->type, (ptrdiff_t)self->width, 1};
    ab_patch_copy(staged, lying, is_across ? terms : 1, is_across ? self->width : terms);
    return staged;
}

static void sum_lines(const summer *self)
{
    scratch *room = self->call->scratch;
    const size_t terms = self->a->shape[2];
    const size_t most = is_in_place(self, self->a) && is_in_place(self, self->b)
                            ? terms
                            : STAGED / self->width / LANES * LANES;
    block part = {.width = self->width, .sums = room->partials[SUMS], .products = room->partials[PRODUCTS]};
    memset(part.sums, 0, LANES * self->width * sizeof(double));
    memset(part.products, 0, LANES * self->width * sizeof(double));
    for (size_t first = 0; first < terms; first += most) {
        part.terms = AB_MIN(most, terms - first);
        part.a = fetch(self, self->a, first, part.terms, room->staged[0]);
        part.b = self->b == self->a ? part.a : fetch(self, self->b, first, part.terms, room->staged[1]);
        add_block(&part);
    }
    for (size_t o = SUMS; o <= PRODUCTS; o++) {
        const abele_array *to = &self->call->operands[o];
        double *out = (double *)to->data + (ptrdiff_t)self->table * to->strides[0] +
                      (ptrdiff_t)self->line * to->strides[1];
        fold(room->partials[o], self->width);
        for (size_t i = 0; i < self->width; i++)
            out[(ptrdiff_t)i * to->strides[1]] = room->partials[o][i];
    }
}

static bool run_moments(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const abele_array *a = &call->operands[A], *b = &call->operands[call->operand_count - 1];
    summer self = {call, a, b,
                   .type = a->type == ABELE_DOUBLE || b->type == ABELE_DOUBLE ? ABELE_DOUBLE : ABELE_FLOAT};
    const size_t most = a->shape[2] < LANES || labs(a->strides[1]) < labs(a->strides[2]) ? WIDTH : 1;
    for (self.table = box->begin[0]; self.table < box->end[0]; self.table++)
        for (self.line = box->begin[1]; self.line < box->end[1]; self.line += self.width) {
            self.width = AB_MIN(most, box->end[1] - self.line);
            sum_lines(&self);
        }
    return true;
}

static const abele_kernel moments_kernel = {.struct_size = sizeof(abele_kernel),
                                            .name = "abele.moments",
                                            .plan = plan_moments,
                                            .run_box = run_moments,
                                            .touch = touch_moments};

__attribute__((constructor)) static void register_moments(void)
{
    abele_kernel_register(&moments_kernel);
}

ab_moments ab_moments_of(abele_graph *graph, const char *name, const abele_tensor *a, const abele_tensor *b,
                         abele_program **steps)
{
    if (!ab_given(a) || !ab_given(b))
        return (ab_moments){0};
    const ab_moments made = {
        ab_add_spread(graph, "sums", ABELE_DOUBLE, 2, abele_tensor_shape(a)),
        ab_add_spread(graph, "sums of products", ABELE_DOUBLE, 2, abele_tensor_shape(a))};
    const abele_operand operands[] = {{made.sums, ABELE_OPERAND_WRITE},
                                      {made.products, ABELE_OPERAND_WRITE},
                                      {a, ABELE_OPERAND_READ},
                                      {b, ABELE_OPERAND_READ}};
    abele_program *step =
        abele_tensor_count(a)
            ? abele_program_kernel(moments_kernel.name, a == b ? B : B + 1, operands, NULL, 0)
            : abele_program_sequence(ABELE_PROGRAMS(abele_op_fill(made.sums, ABELE_SCALAR(0)),
                                                    abele_op_fill(made.products, ABELE_SCALAR(0))));
    return ab_add_named(steps, name, step) ? made : (ab_moments){0};
}
