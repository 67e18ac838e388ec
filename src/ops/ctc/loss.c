/* The CTC loss and its gradient, by the forward-backward algorithm on logarithms. A path moves through
 * states: the labels, with a blank before, between and after them. */
#include "ops/ctc/input.h"
#include "ops/indices.h"

#include <abele/popnn_recurrent.h>
#include <inttypes.h>
#include <string.h>

#define WHAT "CTC loss"

/* GRADIENT is optional. */
enum { LABELS = AB_CTC_OTHERS, LABEL_LENGTHS, LOSS, GRADIENT };

typedef struct parameters {
    double log_of_zero, least_ignored_loss;
    uint64_t blank, gives_sums;
} parameters;

/* One batch entry, in scratch memory. */
typedef struct lattice {
    size_t entry, length, states;
    double *arriving;      /* {length, states}: the paths up to and including a step that end in each state */
    double *leaving;       /* {states}: the ways on from there after the step in hand */
    double *scores, *sums; /* {classes} */
    size_t *classes;       /* of each state */
} lattice;

static bool plan_loss(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    if (call->parameter_bytes != sizeof(parameters) || call->operand_count < GRADIENT ||
        call->operand_count > GRADIENT + 1 ||
        !ab_ctc_plan_input(WHAT, call, ((const parameters *)call->parameters)->blank))
        return false;
    const abele_array *operands = call->operands;
    const size_t *shape = operands[AB_CTC_SCORES].shape, batch = shape[1];
    const size_t labels = operands[LABELS].rank > 0 ? operands[LABELS].shape[operands[LABELS].rank - 1] : 1;
    if (!ab_ctc_expect(WHAT, "labels", &operands[LABELS], false, ABELE_DIMS(batch, labels)) ||
        !ab_ctc_expect(WHAT, "labels' lengths", &operands[LABEL_LENGTHS], false, 1, &batch) ||
        !ab_ctc_expect(WHAT, "losses", &operands[LOSS], true, 1, &batch) ||
        (call->operand_count > GRADIENT &&
         !ab_ctc_expect(WHAT, "gradient", &operands[GRADIENT], true, 3, shape)))
        return false;
    const size_t states = 2 * labels + 1;
    if (states > ABELE_MAX_ELEMENTS / (shape[0] + 2))
        return ab_fail(ABELE_ERROR_OVERFLOW, WHAT ": %zu steps with %zu labels are too many", shape[0],
                       labels);
    const size_t each = shape[0] * (call->operand_count > GRADIENT ? 3 * states + shape[2] : states);
    plan->spaces[0] = (abele_space){batch > 0, {batch}, .operations = AB_LOG_ADD_OPERATIONS * (double)each};
    plan->scratch_bytes = ((shape[0] + 1) * states + 2 * shape[2]) * sizeof(double) + states * sizeof(size_t);
    plan->cycles = batch * each * ab_operation(ABELE_OP_LOG_ADD)->cycles;
    return true;
}

static bool read_labels(const abele_kernel_call *call, size_t entry, lattice *paths)
{
    const abele_array *labels = &call->operands[LABELS];
    const size_t *shape = call->operands[AB_CTC_SCORES].shape, classes = shape[2];
    const size_t blank = ((const parameters *)call->parameters)->blank;
    size_t length, count;
    if (!ab_ctc_length(WHAT, "steps", &call->operands[AB_CTC_LENGTHS], entry, shape[0], &length) ||
        !ab_ctc_length(WHAT, "labels", &call->operands[LABEL_LENGTHS], entry, labels->shape[1], &count))
        return false;
    *paths = (lattice){entry, length, 2 * count + 1, .arriving = call->scratch};
    paths->leaving = paths->arriving + length * paths->states;
    paths->scores = paths->leaving + paths->states;
    paths->sums = paths->scores + classes;
    paths->classes = (size_t *)(paths->sums + classes);
    paths->classes[0] = blank;
    for (size_t i = 0; i < count; i++) {
        const int64_t label = ab_index_at(labels, (ptrdiff_t)(entry * labels->shape[1] + i));
        if ((uint64_t)label >= classes)
            return ab_fail(ABELE_ERROR_RUNTIME,
                           WHAT ": label %zu of batch entry %zu is %" PRId64 ", but there are %zu classes", i,
                           entry, label, classes);
        if ((size_t)label == blank)
            return ab_fail(
                ABELE_ERROR_RUNTIME,
                WHAT
                ": label %zu of batch entry %zu is the blank, %zu; leave padding out of the labels' lengths",
                i, entry, blank);
        paths->classes[2 * i + 1] = (size_t)label;
        paths->classes[2 * i + 2] = blank;
    }
    return true;
}

static void read_scores(const abele_kernel_call *call, const lattice *paths, size_t step)
{
    const abele_array *scores = &call->operands[AB_CTC_SCORES];
    ab_convert(ABELE_DOUBLE, paths->scores, scores->type, ab_ctc_row(scores, step, paths->entry),
               scores->shape[2]);
}

/* Whether a path may come to `state` from two before it: over a blank, between labels that differ. */
static bool may_skip_to(const lattice *paths, size_t state)
{
    return state >= 2 && state < paths->states && paths->classes[state] != paths->classes[state - 2];
}

/* Fills `arriving`, and gives the logarithm of the labels' probability. */
static double run_forward(const abele_kernel_call *call, const lattice *paths)
{
    const size_t states = paths->states;
    const double *before = NULL;
    for (size_t step = 0; step < paths->length; step++) {
        double *now = paths->arriving + step * states;
        read_scores(call, paths, step);
        for (size_t state = 0; state < states; state++) {
            double sum = state < 2 ? 0 : -INFINITY;
            if (before) {
                sum = state > 0 ? ab_log_add(before[state], before[state - 1]) : before[state];
                sum = may_skip_to(paths, state) ? ab_log_add(sum, before[state - 2]) : sum;
            }
            now[state] = sum + paths->scores[paths->classes[state]];
        }
        before = now;
    }
    if (!before)
        return states == 1 ? 0 : -INFINITY;
    return states == 1 ? before[0] : ab_log_add(before[states - 1], before[states - 2]);
}

/* Moves `leaving` to the step before the one whose scores have been read. */
static void step_back(const lattice *paths)
{
    double *leaving = paths->leaving;
    for (size_t state = 0; state < paths->states; state++)
        leaving[state] += paths->scores[paths->classes[state]];
    for (size_t state = 0; state + 1 < paths->states; state++) {
        const double sum = ab_log_add(leaving[state], leaving[state + 1]);
        leaving[state] = may_skip_to(paths, state + 2) ? ab_log_add(sum, leaving[state + 2]) : sum;
    }
}

static void run_backward(const abele_kernel_call *call, const lattice *paths, double total)
{
    const parameters *how = call->parameters;
    const abele_array *gradient = &call->operands[GRADIENT];
    const size_t classes = gradient->shape[2], length = total == -INFINITY ? 0 : paths->length;
    double *sums = paths->sums;
    for (size_t state = 0; state < paths->states; state++)
        paths->leaving[state] = state + 2 >= paths->states ? 0 : -INFINITY;

    for (size_t step = gradient->shape[0]; step-- > 0;) {
        memset(sums, 0, classes * sizeof *sums);
        if (step < length) {
            read_scores(call, paths, step);
            const double *arriving = paths->arriving + step * paths->states;
            for (size_t state = 0; state < paths->states; state++)
                sums[paths->classes[state]] += exp(arriving[state] + paths->leaving[state] - total);
            step_back(paths);
        }
        for (size_t c = 0; c < classes; c++)
            if (how->gives_sums)
                sums[c] = sums[c] == 0 ? how->log_of_zero : log(sums[c]) + total;
            else if (step < length)
                sums[c] = exp(paths->scores[c]) - sums[c];
        ab_convert(gradient->type, ab_ctc_row(gradient, step, paths->entry), ABELE_DOUBLE, sums, classes);
    }
}

static bool run_loss(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    (void)stage;
    const parameters *how = call->parameters;
    const abele_array *losses = &call->operands[LOSS];
    for (size_t entry = box->begin[0]; entry < box->end[0]; entry++) {
        lattice paths;
        if (!read_labels(call, entry, &paths))
            return false;
        const double total = run_forward(call, &paths),
                     loss = total == -INFINITY ? -how->log_of_zero : 0 - total;
        const bool is_ignored = how->least_ignored_loss != 0 && -total >= how->least_ignored_loss;
        ab_convert(losses->type, ab_element_at(losses, entry), ABELE_DOUBLE, &(double){is_ignored ? 0 : loss},
                   1);
        if (call->operand_count > GRADIENT)
            run_backward(call, &paths, is_ignored ? -INFINITY : total);
    }
    return true;
}

static void touch_loss(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context)
{
    (void)stage;
    for (size_t operand = 0; operand < call->operand_count; operand++)
        ab_ctc_touch(call, operand, operand == AB_CTC_SCORES || operand == GRADIENT, box, visit, context);
}

static const abele_kernel loss_kernel = {.struct_size = sizeof(abele_kernel),
                                         .name = "abele.ctc_loss",
                                         .plan = plan_loss,
                                         .run_box = run_loss,
                                         .touch = touch_loss};

__attribute__((constructor)) static void register_loss(void)
{
    abele_kernel_register(&loss_kernel);
}

static const abele_tensor *add_loss(abele_graph *graph, const char *name, abele_type type,
                                    const abele_ctc *ctc, const abele_tensor *labels,
                                    const abele_tensor *label_lengths, bool gives_sums,
                                    const abele_tensor **gradient, abele_program **steps)
{
    parameters how = {.gives_sums = gives_sums};
    if (!ab_ctc_check(WHAT, ctc, steps, &how.log_of_zero))
        return NULL;
    how.blank = ctc->blank;
    how.least_ignored_loss = ctc->least_ignored_loss;
    const size_t *shape = abele_tensor_shape(ctc->log_probabilities);
    name = name ? name : "ctc_loss";
    const abele_operand operands[] = {
        [AB_CTC_SCORES] = {ctc->log_probabilities, ABELE_OPERAND_READ},
        [AB_CTC_LENGTHS] = {ctc->lengths, ABELE_OPERAND_READ},
        [LABELS] = {labels, ABELE_OPERAND_READ},
        [LABEL_LENGTHS] = {label_lengths, ABELE_OPERAND_READ},
        [LOSS] = {ab_add_spread(graph, name, type, 1, &shape[1]), ABELE_OPERAND_WRITE},
        [GRADIENT] = {gradient ? ab_add_spread(graph, name, type, 3, shape) : NULL, ABELE_OPERAND_WRITE}};
    if (!ab_add_named(steps, name,
                      abele_program_kernel(loss_kernel.name, gradient ? GRADIENT + 1 : GRADIENT, operands,
                                           &how, sizeof how)))
        return NULL;
    if (gradient)
        *gradient = operands[GRADIENT].tensor;
    return operands[LOSS].tensor;
}

const abele_tensor *abele_op_ctc_loss(abele_graph *graph, const char *name, abele_type type,
                                      const abele_ctc *ctc, const abele_tensor *labels,
                                      const abele_tensor *label_lengths, const abele_tensor **gradient,
                                      abele_program **steps)
{
    return add_loss(graph, name, type, ctc, labels, label_lengths, false, gradient, steps);
}

const abele_tensor *abele_popnn_ctc_sums(abele_graph *graph, const char *name, abele_type type,
                                         const abele_ctc *ctc, const abele_tensor *labels,
                                         const abele_tensor *label_lengths, const abele_tensor **sums,
                                         abele_program **steps)
{
    return add_loss(graph, name, type, ctc, labels, label_lengths, true, sums, steps);
}
