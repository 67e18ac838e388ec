/* popops::map, as the plain expressions that give its values and shapes.
 *
 * PopLibs first simplifies an expression, which changes some values: pow(-inf, 0.5) is infinity, but the
 * square root that replaces it is NaN. It then either generates one codelet, whose result has the shape of
 * its largest tensor and is converted as C++ would, or applies the operations one by one, each with its own
 * broadcasting. */
#include "ops/map/map.h"

#include "base/integers.h"
#include "ops/popops/scale.h"

#include <abele/popops.h>
#include <math.h>
#include <string.h>

/* A rewritten expression, and what is known of it. */
typedef struct term {
    const abele_expr *expr;
    size_t rank, shape[ABELE_MAX_RANK]; /* of its tensors, broadcast together */
    size_t result_rank;                 /* PopLibs' result may lack leading dimensions of extent 1 */
    size_t operations;                  /* counted up to 2 */
    bool has_tensors, resists_generation;
} term;

typedef struct rewriter {
    abele_graph *graph;
    const char *name;
    abele_program *decodings; /* of quarters, to run before the expressions */
    const abele_popops_map *map;
    ab_arena arena;
    ab_table known; /* from a node to its term */
    AB_ARRAY(const term *) terms;
} rewriter;

static size_t count_of(const term *self)
{
    return ab_product_of(self->rank, self->shape);
}

/* Shapes that do not fit are reported when the expression is compiled. */
static void broadcast_with(term *self, size_t rank, const size_t *shape)
{
    const term before = *self;
    self->rank = AB_MAX(before.rank, rank);
    for (size_t from_end = 1; from_end <= self->rank; from_end++) {
        const size_t own = from_end <= before.rank ? before.shape[before.rank - from_end] : 1;
        self->shape[self->rank - from_end] = own == 1 && from_end <= rank ? shape[rank - from_end] : own;
    }
}

/* ---- Rewriting ---- */

/* NaN for anything but a number. */
static double number_in(const abele_expr *expr)
{
    double value = NAN;
    if (expr->operation == ABELE_OP_NUMBER && expr->number.data)
        abele_type_convert(ABELE_DOUBLE, &value, expr->number.type, expr->number.data, 1);
    return value;
}

/* The argument that an operation gives back unchanged, or -1. */
static int unchanged_argument(const abele_expr *expr)
{
    const abele_operation operation = expr->operation;
    if (operation == ABELE_OP_SELECT)
        return isnan(number_in(expr->arguments[2])) ? -1 : number_in(expr->arguments[2]) == 0;
    const bool commutes = operation == ABELE_OP_ADD || operation == ABELE_OP_MULTIPLY;
    const bool by_one =
        operation == ABELE_OP_MULTIPLY || operation == ABELE_OP_DIVIDE || operation == ABELE_OP_POWER;
    if (!commutes && !by_one && operation != ABELE_OP_SUBTRACT)
        return -1;
    if (number_in(expr->arguments[1]) == by_one)
        return 0;
    return commutes && number_in(expr->arguments[0]) == by_one ? 1 : -1;
}

static abele_operation simpler_power(double exponent)
{
    return exponent == 0.5    ? ABELE_OP_SQRT
           : exponent == -0.5 ? ABELE_OP_RSQRT
           : exponent == -1   ? ABELE_OP_RECIPROCAL
           : exponent == 2    ? ABELE_OP_SQUARE
                              : ABELE_OP_POWER;
}

static bool is_generated_type(abele_type type)
{
    return type == ABELE_BOOL || type == ABELE_HALF || abele_type_size(type) >= 4;
}

static bool resists_generation(const abele_expr *expr)
{
    switch (expr->operation) {
    case ABELE_OP_TENSOR:
        return !is_generated_type(abele_tensor_type(expr->tensor));
    case ABELE_OP_NUMBER:
        return !isfinite(number_in(expr)) || !is_generated_type(expr->number.type);
    case ABELE_OP_CAST:
        return !is_generated_type(expr->type);
    default:
        return expr->operation == ABELE_OP_VARIANCE_TO_INV_STD_DEV ||
               expr->operation == ABELE_OP_INV_STD_DEV_TO_VARIANCE;
    }
}

/* Bounds, choices or a condition of one element add no dimensions. */
static size_t rank_of_ternary(abele_operation operation, const term *const *of, size_t usual)
{
    if (operation == ABELE_OP_CLAMP)
        return count_of(of[1]) == 1 && count_of(of[2]) == 1 ? of[0]->result_rank : usual;
    if (count_of(of[2]) == 1)
        return AB_MAX(of[0]->result_rank, of[1]->result_rank);
    return count_of(of[0]) == 1 && count_of(of[1]) == 1 ? of[2]->result_rank : usual;
}

/* `node` is a copy whose arguments become those of the terms. */
__attribute__((noinline)) static const term *combine(rewriter *self, abele_expr *node, const term *const *of,
                                                     bool is_root)
{
    term *made = AB_ARENA_NEW(&self->arena, term, 1);
    const int unchanged = self->map->simplifies ? unchanged_argument(node) : -1;
    if (unchanged >= 0) {
        *made = *of[unchanged];
        made->operations = AB_MIN(made->operations + 1, 2);
        return made;
    }
    if (self->map->simplifies && node->operation == ABELE_OP_POWER)
        node->operation = simpler_power(number_in(node->arguments[1]));

    const size_t arity = ab_operation(node->operation)->arity;
    *made = (term){node, .operations = arity > 0, .resists_generation = resists_generation(node)};
    if (node->operation == ABELE_OP_TENSOR) {
        broadcast_with(made, abele_tensor_rank(node->tensor), abele_tensor_shape(node->tensor));
        made->result_rank = made->rank;
        made->has_tensors = true;
    }
    for (size_t i = 0; i < AB_COUNT_OF(node->arguments); i++)
        node->arguments[i] = i < arity ? of[i]->expr : NULL;
    for (size_t i = 0; i < arity; i++) {
        broadcast_with(made, of[i]->rank, of[i]->shape);
        made->result_rank = AB_MAX(made->result_rank, of[i]->result_rank);
        made->operations = AB_MIN(made->operations + of[i]->operations, 2);
        made->has_tensors |= of[i]->has_tensors;
        made->resists_generation |= of[i]->resists_generation;
    }
    if (arity == 3)
        made->result_rank = rank_of_ternary(node->operation, of, made->result_rank);

    /* In a generated codelet these are C++'s operators, which take any type. */
    const bool is_logical = node->operation >= ABELE_OP_NOT && node->operation <= ABELE_OP_OR;
    for (size_t i = 0;
         is_logical && (!is_root || made->operations >= self->map->least_generated) && i < arity; i++)
        node->arguments[i] = ab_keep_node(&self->arena, ABELE_CAST(ABELE_BOOL, node->arguments[i]));
    return made;
}

static bool is_tensor_of(const abele_expr *expr, abele_type type)
{
    return expr->operation == ABELE_OP_TENSOR && abele_tensor_type(expr->tensor) == type;
}

/* The argument of a cast. Expressions have no quarters, so those are first made floats, which hold them
 * exactly. */
static const abele_expr *decoded(rewriter *self, const abele_expr *expr)
{
    if (!expr || !is_tensor_of(expr, ABELE_QUARTER))
        return expr;
    const abele_tensor *floats = abele_graph_add_like(self->graph, self->name, ABELE_FLOAT, 1, &expr->tensor);
    return ab_add_named(&self->decodings, self->name, abele_op_convert(expr->tensor, floats))
               ? ab_keep_node(&self->arena, ABELE_TENSOR(floats))
               : NULL;
}

static const term *rewrite(rewriter *self, const abele_expr *expr, size_t depth)
{
    if (!ab_check_expr_node(expr, depth))
        return NULL;
    size_t *number = ab_table_slot(&self->known, &expr, sizeof expr);
    if (*number == AB_ABSENT) {
        static const term absent;
        const term *of[] = {&absent, &absent, &absent};
        for (size_t i = 0; i < ab_operation(expr->operation)->arity; i++) {
            const abele_expr *argument = expr->arguments[i];
            of[i] = rewrite(self, expr->operation == ABELE_OP_CAST ? decoded(self, argument) : argument,
                            depth + 1);
            if (!of[i])
                return NULL;
        }
        const term *made = combine(self, AB_ARENA_COPY(&self->arena, expr, 1), of, depth == 1);
        *number = self->terms.count;
        AB_PUSH(&self->terms, made);
    }
    return self->terms.items[*number];
}

/* ---- Whole expressions ---- */

/* The one mixture of types that PopLibs allows is halves times one float. */
static void mix_precisions(rewriter *self, term *root)
{
    const abele_expr *const *factors = root->expr->arguments;
    for (size_t i = 0; root->expr->operation == ABELE_OP_MULTIPLY && i < 2; i++) {
        const abele_expr *halves = factors[i], *scale = factors[1 - i];
        if (!is_tensor_of(halves, ABELE_HALF) || !is_tensor_of(scale, ABELE_FLOAT) ||
            abele_tensor_count(scale->tensor) != 1)
            continue;
        ab_arena *arena = &self->arena;
        ab_narrow_scales(arena, 1, &scale, self->map->tolerance);
        const abele_expr *product =
            ABELE_APPLY(MULTIPLY, ab_keep_node(arena, ABELE_CAST(ABELE_FLOAT, halves)), scale);
        root->expr = ab_keep_node(arena, ABELE_CAST(ABELE_HALF, ab_keep_node(arena, product)));
        root->result_rank = abele_tensor_rank(halves->tensor);
    }
}

/* The tensor whose shape a generated codelet would have, or NULL if none is generated. */
static const abele_tensor *model_of_codelet(const abele_popops_map *map, const term *root)
{
    if (root->operations < map->least_generated || root->resists_generation || !root->has_tensors)
        return NULL;
    const abele_tensor *model = NULL;
    for (size_t t = 0; t < map->tensor_count; t++) {
        const abele_tensor *tensor = map->tensors[t];
        const bool is_single = abele_tensor_count(tensor) == 1;
        if (!model || (abele_tensor_count(model) == 1 &&
                       (!is_single || abele_tensor_rank(tensor) > abele_tensor_rank(model))))
            model = tensor;
        if (!is_single && (!ab_has_shape(tensor, abele_tensor_rank(model), abele_tensor_shape(model)) ||
                           abele_tensor_has_aliases(tensor)))
            return NULL;
    }
    return model;
}

/* The expressions of one call. */
typedef struct batch {
    rewriter rewriter;
    term *roots;
    const abele_expr **exprs;
} batch;

static bool begin(batch *self, abele_graph *graph, const char *name, const abele_popops_map *map)
{
    *self = (batch){.rewriter = {graph, name, abele_program_sequence(0, NULL), .map = map}};
    if (!ab_given(map) || (map->count > 0 && !ab_given(map->exprs)) ||
        (map->tensor_count > 0 && !ab_given(map->tensors)))
        return false;
    for (size_t t = 0; t < map->tensor_count; t++)
        if (!ab_given(map->tensors[t]))
            return false;
    self->roots = AB_ARENA_NEW(&self->rewriter.arena, term, map->count);
    self->exprs = AB_ARENA_NEW(&self->rewriter.arena, const abele_expr *, map->count);
    for (size_t i = 0; i < map->count; i++) {
        const term *root = rewrite(&self->rewriter, map->exprs[i], 1);
        if (!root)
            return false;
        self->roots[i] = *root;
        mix_precisions(&self->rewriter, &self->roots[i]);
        self->exprs[i] = self->roots[i].expr;
    }
    return true;
}

static void end(batch *self)
{
    abele_program_release(self->rewriter.decodings);
    ab_arena_free(&self->rewriter.arena);
    ab_table_free(&self->rewriter.known);
    free(self->rewriter.terms.items);
}

/* ---- New tensors ---- */

static bool have_one_shape(const batch *self, size_t count)
{
    const term *roots = self->roots;
    for (size_t i = 1; i < count; i++)
        if (roots[i].rank != roots->rank ||
            memcmp(roots[i].shape, roots->shape, roots->rank * sizeof(size_t)) != 0)
            return false;
    return true;
}

static bool compute(const batch *self, abele_graph *graph, const char *name, const abele_tensor **results,
                    abele_program **steps)
{
    const size_t count = self->rewriter.map->count, together = have_one_shape(self, count) ? count : 1;
    for (size_t i = 0; i < count; i += together)
        if (!ab_map_all(graph, name, together, self->exprs + i, AB_NUMBERS_ARE_CAST, results + i, steps))
            return false;
    return true;
}

static const abele_tensor *in_final_shape(abele_graph *graph, const char *name, const abele_tensor *result,
                                          const term *root, const abele_tensor *model, abele_program **steps)
{
    const size_t rank = model ? abele_tensor_rank(model) : root->result_rank;
    const size_t *shape = model ? abele_tensor_shape(model) : root->shape + root->rank - rank;
    if (ab_has_shape(result, rank, shape))
        return result;
    if (!model || abele_tensor_count(model) == abele_tensor_count(result))
        return abele_tensor_reshape(result, rank, shape);
    const abele_tensor *copies = abele_graph_add_like(graph, name, abele_tensor_type(result), 1, &model);
    return ab_add_named(steps, name, abele_op_assign(copies, ABELE_TENSOR(result))) ? copies : NULL;
}

bool abele_popops_map_all(abele_graph *graph, const char *name, const abele_popops_map *map,
                          const abele_tensor **results, abele_program **steps)
{
    batch self;
    bool ok = begin(&self, graph, name, map) && (map->count == 0 || ab_given(results)) &&
              (abele_program_is_empty(self.rewriter.decodings) ||
               abele_program_add(steps, abele_program_retain(self.rewriter.decodings))) &&
              compute(&self, graph, name, results, steps);
    for (size_t i = 0; ok && i < map->count; i++) {
        const term *root = &self.roots[i];
        results[i] = in_final_shape(graph, name, results[i], root, model_of_codelet(map, root), steps);
        ok = results[i] != NULL;
    }
    end(&self);
    return ok;
}

/* ---- Existing tensors ---- */

/* PopLibs copies a result to its output, so only their numbers of elements have to agree. Returns the output
 * in the result's shape. */
static const abele_tensor *fit_output(batch *self, size_t number, const abele_tensor *to)
{
    if (!ab_given(to))
        return NULL;
    const term *root = &self->roots[number];
    if (model_of_codelet(self->rewriter.map, root))
        self->exprs[number] =
            ab_keep_node(&self->rewriter.arena, ABELE_CAST(abele_tensor_type(to), root->expr));
    return count_of(root) == abele_tensor_count(to) && !ab_has_shape(to, root->rank, root->shape)
               ? abele_tensor_reshape(to, root->rank, root->shape)
               : to;
}

static bool is_input(const abele_popops_map *map, const abele_tensor *to)
{
    for (size_t t = 0; t < map->tensor_count; t++)
        if (abele_tensor_overlaps(map->tensors[t], to))
            return true;
    return false;
}

static abele_program *assign(const batch *self, abele_graph *graph, const char *name,
                             const abele_tensor *const *to, bool in_turn)
{
    const abele_popops_map *map = self->rewriter.map;
    bool in_one_pass = true;
    for (size_t i = 1; i < map->count; i++)
        in_one_pass = in_one_pass && ab_has_shape(to[i], abele_tensor_rank(*to), abele_tensor_shape(*to)) &&
                      !(in_turn && is_input(map, to[i - 1]));
    if (in_one_pass)
        return ab_assign_all(map->count, to, self->exprs, AB_NUMBERS_ARE_CAST);

    abele_program *steps = abele_program_sequence(0, NULL), *copies = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < map->count; i++) {
        const abele_tensor *out =
            in_turn ? to[i] : abele_graph_add_like(graph, name, abele_tensor_type(to[i]), 1, to + i);
        steps = abele_program_append(steps, ab_assign_all(1, &out, self->exprs + i, AB_NUMBERS_ARE_CAST));
        if (!in_turn)
            copies = abele_program_append(copies, abele_program_copy(out, to[i]));
    }
    return abele_program_append(steps, copies);
}

abele_program *abele_popops_assign_all(abele_graph *graph, const char *name, const abele_popops_map *map,
                                       const abele_tensor *const *to, bool in_turn)
{
    batch self;
    bool ok = begin(&self, graph, name, map) && (map->count == 0 || ab_given(to));
    const abele_tensor **outputs = AB_NEW(const abele_tensor *, ok ? map->count : 0);
    for (size_t i = 0; ok && i < map->count; i++) {
        outputs[i] = fit_output(&self, i, to[i]);
        ok = outputs[i] != NULL;
    }
    abele_program *steps = ok ? assign(&self, graph, name, outputs, in_turn) : NULL;
    if (steps && !abele_program_is_empty(self.rewriter.decodings))
        steps = abele_program_append(abele_program_retain(self.rewriter.decodings), steps);
    free(outputs);
    end(&self);
    return steps;
}
