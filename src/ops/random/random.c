/* Random tensors. Every distribution is a function of one uniform number, with no rejection, so an element's
 * counter is simply its place. */
#include "base/saturation.h"
#include "ops/box.h"
#include "ops/random/philox.h"
#include "ops/random/random_state.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define BATCH AB_PHILOX_WORDS

/* On the host; ten rounds of Philox and a curve. */
#define OPERATIONS_PER_ELEMENT 32

/* An IPU's generator gives a tile 64 bits a cycle; scaling and storing them takes about as long again. */
#define CYCLES_PER_ELEMENT 1

/* The greatest finite half. */

/* SOURCE is a seed of two words, or the four of a worker's state: a count of the draws so far, and a key. */
enum { OUT, SOURCE };
enum { ADVANCE, DRAW }; /* the first moves a state on, and leaves its sequence in the workspace */
enum { SEED_WORDS = 2, STATE_WORDS = 4 };

/* Setting the seed leaves {JUST_SEEDED, modifier, seed} as the state of the graph's first worker, so that its
 * next draw can be the one that the seed itself gives. A state that was never set does not count this far. */
#define JUST_SEEDED 0x80000000U

/* What is made of u, which is uniform in (0, 1). */
typedef enum curve {
    LINE,        /* offset + factor * u */
    EXPONENTIAL, /* the exponential of that */
    BELL,        /* offset + factor * erfinv(mass * (2u - 1)) */
    STEP,        /* u < mass */
    STATES       /* a LINE, but for the first worker's words */
} curve;

typedef struct recipe {
    uint32_t curve;
    uint32_t modifier; /* of the seed; or the tile of the state, which is its key until it is set */
    double offset, factor, mass;
    double low, high; /* that the result is kept within; its type holds both exactly */
} recipe;

typedef struct sequence {
    uint64_t key, stream;
} sequence;

static bool plan_random(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->operand_count != 2 || call->parameter_bytes != sizeof(recipe))
        return false;
    const abele_array *out = &call->operands[OUT], *source = &call->operands[SOURCE];
    if (source->count == STATE_WORDS) {
        plan->spaces[ADVANCE] = (abele_space){1, {1}, .operations = 1};
        plan->workspace_bytes = sizeof(sequence);
    }
    plan->never_fails = true;
    plan->spaces[DRAW] = (abele_space){1, {out->count}, {BATCH}, OPERATIONS_PER_ELEMENT};
    plan->cycles = out->count * CYCLES_PER_ELEMENT;
    return ab_is_arithmetic(out->type) && ab_is_word(source->type) &&
           (source->count == SEED_WORDS || source->count == STATE_WORDS);
}

static void apply(abele_operation operation, abele_type type, void *out, const void *in)
{
    ab_primitive_for(operation, type)(out, in, in, in, BATCH);
}

__attribute__((always_inline)) static inline float polynomial(const float *coefficients, float x)
{
    float sum = coefficients[0];
#pragma GCC unroll 8
    for (size_t i = 1; i < 9; i++)
        sum = sum * x + coefficients[i];
    return sum;
}

/* erfinv(mass * (2u - 1)), by the two polynomials of Giles, "Approximating the erfinv function" (2010). They
 * reach as far as 24 bits of u do. */
static void inverse_erfs(const uint32_t *words, float mass, double *values)
{
    static const float middle[] = {2.81022636e-08F,  3.43273939e-07F, -3.5233877e-06F,
                                   -4.39150654e-06F, 0.00021858087F,  -0.00125372503F,
                                   -0.00417768164F,  0.246640727F,    1.50140941F};
    static const float tail[] = {-0.000200214257F, 0.000100950558F, 0.00134934322F,
                                 -0.00367342844F,  0.00573950773F,  -0.0076224613F,
                                 0.00943887047F,   1.00167406F,     2.83297682F};
    float x[BATCH], logs[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        x[i] = ((float)((int32_t)(words[i] >> 8) - (1 << 23)) + 0.5F) * 0x1p-23F * mass;
        logs[i] = (1 - x[i]) * (1 + x[i]);
    }
    apply(ABELE_OP_LOG, ABELE_FLOAT, logs, logs);
    for (size_t i = 0; i < BATCH; i++)
        values[i] = x[i] * polynomial(middle, -logs[i] - 2.5F);
    for (size_t i = 0; i < BATCH; i++)
        if (logs[i] <= -5) /* one in 300 */
            values[i] = x[i] * polynomial(tail, sqrtf(-logs[i]) - 3);
}

static void shape_batch(const recipe *how, bool is_whole, const uint32_t *words, double *values)
{
    const double offset = how->offset, factor = how->factor, mass = how->mass, low = how->low,
                 high = how->high;
    if (how->curve == BELL)
        inverse_erfs(words, (float)mass, values);
    else
        for (size_t i = 0; i < BATCH; i++)
            values[i] = (words[i] + 0.5) * 0x1p-32;

    if (how->curve == STEP) {
        for (size_t i = 0; i < BATCH; i++)
            values[i] = values[i] < mass ? 1 : 0;
        return;
    }
    for (size_t i = 0; i < BATCH; i++)
        values[i] = offset + factor * values[i];
    if (how->curve == EXPONENTIAL)
        apply(ABELE_OP_EXP, ABELE_DOUBLE, values, values);
    if (is_whole)
        apply(ABELE_OP_FLOOR, ABELE_DOUBLE, values, values);
    for (size_t i = 0; i < BATCH; i++) {
        const double raised = AB_MAX(values[i], low);
        values[i] = AB_MIN(raised, high);
    }
}

static uint64_t joined(const uint32_t *words)
{
    return (uint64_t)words[1] << 32 | words[0];
}

/* Modifiers count down from the top, away from the streams of a state that has the seed as its key. */
static sequence seeded(const uint32_t *seed, uint32_t modifier)
{
    return (sequence){joined(seed), ~(uint64_t)modifier};
}

static sequence next_of_state(const uint32_t *state, uint32_t tile)
{
    if (state[0] == JUST_SEEDED)
        return seeded(state + 2, state[1]);
    const uint64_t draws = joined(state), key = joined(state + 2);
    return (sequence){key == 0 && draws < JUST_SEEDED ? tile : key, draws};
}

/* Whether shaping would give each word back. */
static bool keeps_words(const recipe *how, abele_type type)
{
    return type == ABELE_UINT32 && how->curve == LINE && how->offset == 0 && how->factor == 0x1p32 &&
           how->low == 0 && how->high == UINT32_MAX;
}

static bool run_random(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    const recipe *how = call->parameters;
    const abele_array *out = &call->operands[OUT];
    uint32_t *source = call->operands[SOURCE].data;
    if (stage == ADVANCE) {
        *(sequence *)call->workspace = next_of_state(source, how->modifier);
        source[1] += ++source[0] == 0;
        return true;
    }

    const bool is_seed = call->operands[SOURCE].count == SEED_WORDS;
    const sequence from = is_seed ? seeded(source, how->modifier) : *(const sequence *)call->workspace;
    for (size_t first = box->begin[0], end = box->end[0]; first < end; first += BATCH) {
        const size_t count = AB_MIN(BATCH, end - first);
        uint32_t words[BATCH];
        double values[BATCH];
        ab_philox(from.key, from.stream, first / BATCH, words);
        if (how->curve == STATES && is_seed && first == 0)
            memcpy(words, (uint32_t[]){JUST_SEEDED, how->modifier, source[0], source[1]},
                   STATE_WORDS * sizeof *words);
        if (keeps_words(how, out->type)) {
            memcpy(ab_element_at(out, first), words, count * sizeof *words);
            continue;
        }
        shape_batch(how, !ab_is_floating(out->type), words, values);
        if (out->type == ABELE_HALF) { /* there are instructions for each step, but not for both at once */
            float narrowed[BATCH];
            ab_convert(ABELE_FLOAT, narrowed, ABELE_DOUBLE, values, count);
            ab_convert(ABELE_HALF, ab_element_at(out, first), ABELE_FLOAT, narrowed, count);
        } else
            ab_convert(out->type, ab_element_at(out, first), ABELE_DOUBLE, values, count);
    }
    return true;
}

static void touch_random(const abele_kernel_call *call, size_t stage, const abele_box *box,
                         abele_region_visitor *visit, void *context)
{
    const size_t words = call->operands[SOURCE].count;
    if (stage == DRAW)
        ab_touch_range(call, OUT, box->begin[0], box->end[0], visit, context);
    if (stage == ADVANCE || words == SEED_WORDS)
        ab_touch_range(call, SOURCE, 0, words, visit, context);
}

static const abele_kernel random_kernel = {.struct_size = sizeof(abele_kernel),
                                           .name = "abele.random",
                                           .plan = plan_random,
                                           .run_box = run_random,
                                           .touch = touch_random};

__attribute__((constructor)) static void register_random(void)
{
    abele_kernel_register(&random_kernel);
}

/* ---- From a distribution to a recipe ---- */

/* The nearest number of a floating type that is `bound` or lies beyond it in `direction`, 1 or -1.
 * A finite bound outside the type's range counts as the end of that range. */
static double rounded_towards(abele_type type, double bound, double direction)
{
    const double most = type == ABELE_HALF ? AB_HALF_MAX : type == ABELE_FLOAT ? FLT_MAX : DBL_MAX;
    if (isfinite(bound) && fabs(bound) > most)
        return copysign(most, bound);
    double found = ab_rounded_to(type, bound);
    for (int exponent = isfinite(bound) && bound != 0 ? ilogb(bound) - 30 : 0;
         isfinite(bound) && (found - bound) * direction < 0; exponent++)
        found = ab_rounded_to(type, bound + ldexp(direction, exponent));
    return found;
}

/* Keeps results within [low, high], or as near to that as a floating type can. */
static void confine(recipe *how, abele_type type, double low, double high)
{
    how->low = rounded_towards(type, low, 1);
    how->high = rounded_towards(type, high, -1);
    if (how->low > how->high)
        how->low = how->high = ab_rounded_to(type, low);
}

static bool plan_range(recipe *how, abele_type type, double low, double high, bool is_log)
{
    if (!(low <= high) || !isfinite(high - low) || (is_log && low <= 0))
        return ab_fail(ABELE_ERROR_ARGUMENT, "the range [%g, %g] must be finite and in order%s", low, high,
                       is_log ? ", and above zero" : "");
    if (ab_is_floating(type))
        confine(how, type, low, high);
    else {
        how->low = ceil(low);
        how->high = floor(high);
        if (how->low > how->high || how->high - how->low >= 0x1p32 ||
            ab_rounded_to(type, how->low) != how->low || ab_rounded_to(type, how->high) != how->high)
            return ab_fail(
                ABELE_ERROR_ARGUMENT,
                "the range [%.17g, %.17g] must hold from 1 to 2^32 whole numbers, all within the type", low,
                high);
        low = how->low;
        high = how->high + 1; /* results are rounded down */
    }
    how->curve = is_log ? EXPONENTIAL : LINE;
    how->offset = is_log ? log(low) : low;
    how->factor = (is_log ? log(high) : high) - how->offset;
    return true;
}

static bool plan_bell(recipe *how, abele_type type, double mean, double deviation, double limit)
{
    if (!ab_is_floating(type))
        return ab_fail(ABELE_ERROR_TYPE, "a normal distribution needs half, float or double");
    if (!isfinite(mean) || !isfinite(deviation) || deviation < 0)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the mean %g and deviation %g must be finite, and the deviation not negative", mean,
                       deviation);
    if (!(limit > 0))
        return ab_fail(ABELE_ERROR_ARGUMENT, "the limit of %g deviations must be above zero", limit);
    *how = (recipe){
        .curve = BELL, .offset = mean, .factor = deviation * M_SQRT2, .mass = erf(limit * M_SQRT1_2)};
    const double reach = deviation > 0 ? limit * deviation : 0;
    confine(how, type, mean - reach, mean + reach);
    return true;
}

static bool plan_distribution(recipe *how, abele_type type, const abele_distribution *d)
{
    if (!ab_is_arithmetic(type))
        return ab_fail(ABELE_ERROR_TYPE, "such elements cannot be computed");
    switch (d->kind) {
    case ABELE_UNIFORM:
    case ABELE_LOG_UNIFORM:
        return plan_range(how, type, d->low, d->high, d->kind == ABELE_LOG_UNIFORM);
    case ABELE_NORMAL:
    case ABELE_TRUNCATED_NORMAL:
        return plan_bell(how, type, d->mean, d->deviation, d->kind == ABELE_NORMAL ? INFINITY : d->limit);
    case ABELE_BERNOULLI:
        *how = (recipe){.curve = STEP, .mass = d->probability};
        return (d->probability >= 0 && d->probability <= 1) ||
               ab_fail(ABELE_ERROR_ARGUMENT, "the probability %g must be from 0 to 1", d->probability);
    }
    return ab_fail(ABELE_ERROR_ARGUMENT, "there is no distribution number %d", (int)d->kind);
}

/* ---- Building the steps ---- */

static bool check_seed(const abele_seed *seed)
{
    if (!seed)
        return true;
    if (!ab_given(seed->words))
        return false;
    const bool is_pair = abele_tensor_count(seed->words) == SEED_WORDS;
    return (is_pair && ab_is_word(abele_tensor_type(seed->words))) ||
           ab_fail(is_pair ? ABELE_ERROR_TYPE : ABELE_ERROR_SHAPE,
                   "a seed is two of unsigned int or int, and not %s", ab_operand_phrase(seed->words).text);
}

static abele_program *draw(abele_graph *graph, const abele_tensor *to, recipe how, const abele_seed *seed)
{
    size_t tile = 0;
    const abele_tensor *source = seed ? seed->words : ab_first_worker_state(graph, &tile);
    how.modifier = seed ? seed->modifier : (uint32_t)tile;
    const abele_operand operands[] = {[OUT] = {to, ABELE_OPERAND_WRITE},
                                      [SOURCE] = {source, seed ? ABELE_OPERAND_READ : ABELE_OPERAND_UPDATE}};
    return abele_program_kernel(random_kernel.name, AB_COUNT_OF(operands), operands, &how, sizeof how);
}

const abele_tensor *abele_op_random(abele_graph *graph, const char *name, abele_type type,
                                    const abele_tensor *like, abele_distribution distribution,
                                    const abele_seed *seed, abele_program **steps)
{
    recipe how = {0};
    if (!ab_given(like) || !ab_given(steps) || !ab_given(*steps) || !check_seed(seed))
        return NULL;
    if (!plan_distribution(&how, type, &distribution)) {
        ab_error_prefix("random %s like %s", abele_type_name(type), ab_operand_phrase(like).text);
        return NULL;
    }
    const abele_tensor *result = abele_graph_add_like(graph, name ? name : "random", type, 1, &like);
    return result && ab_add_named(steps, name, draw(graph, result, how, seed)) ? result : NULL;
}

const abele_tensor *abele_op_dropout(abele_graph *graph, const char *name, const abele_tensor *tensor,
                                     const abele_tensor *like, double keep, double scale,
                                     const abele_seed *seed, abele_program **steps)
{
    if (!ab_given(tensor) || !ab_given(like) || !ab_given(steps) || !ab_given(*steps) || !check_seed(seed))
        return NULL;
    const abele_type type = abele_tensor_type(tensor);
    recipe how = {0};
    if (!(ab_is_floating(type) || ab_fail(ABELE_ERROR_TYPE, "the type must be half, float or double")) ||
        !abele_tensor_broadcast_to(like, abele_tensor_rank(tensor), abele_tensor_shape(tensor)) ||
        !plan_distribution(&how, ABELE_BOOL, &(abele_distribution){ABELE_BERNOULLI, .probability = keep})) {
        ab_error_prefix("dropout of %s like %s", ab_operand_phrase(tensor).text,
                        ab_operand_phrase(like).text);
        return NULL;
    }

    const abele_tensor *kept = abele_graph_add_like(graph, "dropout mask", ABELE_BOOL, 1, &like);
    const abele_tensor *result =
        abele_graph_add_like(graph, name ? name : "dropout", type, ABELE_TENSORS(like, tensor));
    const abele_expr *scaled =
        ABELE_APPLY(MULTIPLY, ABELE_CAST(ab_working_type(type), ABELE_TENSOR(tensor)), ABELE_NUMBER(scale));
    const abele_expr *dropped =
        ABELE_CAST(type, ABELE_APPLY(SELECT, scaled, ABELE_NUMBER(0), ABELE_TENSOR(kept)));
    return ab_add_named(steps, name,
                        abele_program_sequence(
                            ABELE_PROGRAMS(draw(graph, kept, how, seed), abele_op_assign(result, dropped))))
               ? result
               : NULL;
}

static abele_program *set_seed(abele_graph *graph, const abele_tensor *states, abele_seed seed)
{
    const recipe how = {.curve = STATES, .factor = 0x1p32, .high = UINT32_MAX};
    return check_seed(&seed) ? draw(graph, states, how, &seed) : NULL;
}

abele_program *abele_op_set_seed(abele_graph *graph, abele_seed seed)
{
    return set_seed(graph, abele_graph_random_state(graph), seed);
}

abele_program *abele_poprand_set_seed(abele_graph *graph, abele_seed seed)
{
    return set_seed(graph, abele_poprand_state(graph), seed);
}
