/* Kernels other than maps under the mode. One that would round to half is given floats to write instead, and
 * a map rounds those. So no kernel knows of the mode, and one that is added later obeys it too. */
#include "ops/linear/convolution.h"
#include "ops/linear/matmul.h"
#include "ops/map/map_code.h"
#include "ops/mode/mode.h"
#include "ops/pool/pool_kernel.h"
#include "ops/slice/slice_kernels.h"
#include "ops/window.h"

#include <string.h>

/* Their results are copies of operands or parameters, or owe nothing to rounding. */
static const char *const moving_kernels[] = {"abele.fill",        "abele.slice",       "abele.sort",
                                             "abele.iota",        "abele.labelled",    "abele.random",
                                             "abele.copy_ranges", "abele.find_extreme"};

static bool is_kernel(const ab_given_step *step, const char *name)
{
    return strcmp(step->kernel, name) == 0;
}

static bool computes(const ab_given_step *step)
{
    for (size_t k = 0; k < AB_COUNT_OF(moving_kernels); k++)
        if (is_kernel(step, moving_kernels[k]))
            return false;
    if (is_kernel(step, AB_POOL_KERNEL))
        return ((const ab_pool_parameters *)step->parameters)->task != AB_POOL_MAX;
    if (!is_kernel(step, ab_update_kernel.name))
        return true;
    const uint8_t combination = ((const ab_slice_parameters *)step->parameters)->combination;
    return combination == ABELE_COMBINE_ADD || combination == ABELE_COMBINE_MULTIPLY;
}

/* CTC gives an infinite logarithm for a sequence that cannot occur, and a survey cannot read quarters. */
static bool cannot_be_judged(const ab_given_step *step)
{
    return is_kernel(step, "abele.ctc_loss") || is_kernel(step, "abele.ctc_decode") ||
           is_kernel(step, "abele.quarter");
}

static bool is_written(const abele_operand *operand)
{
    return operand->use & ABELE_OPERAND_WRITE && abele_tensor_count(operand->tensor) > 0;
}

static bool writes(const ab_given_step *step, abele_type type)
{
    for (size_t o = 0; o < step->count; o++)
        if (is_written(&step->operands[o]) && abele_tensor_type(step->operands[o].tensor) == type)
            return true;
    return false;
}

static abele_program *make(const ab_given_step *step, const abele_operand *operands)
{
    return abele_program_kernel(step->kernel, step->count, operands, step->parameters, step->parameter_bytes);
}

/* ---- Halves ---- */

abele_program *ab_narrow_in_mode(const ab_mode_context *context, const abele_tensor *to,
                                 const abele_tensor *from)
{
    const ab_value values[] = {
        {.operation = ABELE_OP_TENSOR, .type = ABELE_FLOAT},
        {.operation = ABELE_OP_CAST, .argument_type = ABELE_FLOAT, .type = ABELE_HALF}};
    const abele_operand operands[] = {{to, ABELE_OPERAND_WRITE}, {from, ABELE_OPERAND_READ}};
    size_t bytes;
    ab_map_code *code = ab_map_code_generate(values, AB_COUNT_OF(values), 1, 1, &(size_t){1}, &bytes);
    abele_program *steps = ab_map_in_mode(context, &(ab_given_step){AB_MAP_KERNEL, 2, operands, code, bytes});
    free(code);
    return steps;
}

/* The kernel with floats for its half results, and for its half inputs too if it takes them in no other way.
 * NULL with no error if it takes neither. */
static abele_program *on_floats(const ab_mode_context *context, ab_given_step step, abele_operand *operands)
{
    ab_matmul_parameters product;
    if (is_kernel(&step, AB_MATMUL_KERNEL)) { /* sums that are halves would be rounded to nearest */
        product = *(const ab_matmul_parameters *)step.parameters;
        product.has_half_partials = false;
        step.parameters = &product;
    } else if (is_kernel(&step, AB_CONVOLUTION_KERNEL)) {
        step.parameter_bytes -= step.parameter_bytes % sizeof(ab_slide);
    }
    for (int widens_inputs = 0; widens_inputs < 2; widens_inputs++) {
        for (size_t o = 0; o < step.count; o++)
            if (abele_tensor_type(operands[o].tensor) == ABELE_HALF &&
                (widens_inputs || operands[o].use & ABELE_OPERAND_WRITE))
                operands[o].tensor = ab_floats_like(context, operands[o].tensor);
        if (ab_error_pending())
            return NULL;
        abele_program *kernel = make(&step, operands);
        if (kernel)
            return kernel;
        abele_error_take(NULL);
    }
    abele_warn_once("the kernel '%s' takes no floats, so it rounds halves to nearest whatever the mode",
                    step.kernel);
    return NULL;
}

/* `kernel` does `step` on `operands`. */
static abele_program *between_casts(const ab_mode_context *context, const ab_given_step *step,
                                    const abele_operand *operands, abele_program *kernel, bool traps)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t o = 0; o < step->count; o++)
        if (operands[o].tensor != step->operands[o].tensor && operands[o].use & ABELE_OPERAND_READ)
            steps =
                abele_program_append(steps, abele_op_convert(step->operands[o].tensor, operands[o].tensor));
    ab_given_step widened = *step;
    widened.operands = operands;
    steps = abele_program_append(steps, traps ? ab_trap_kernel(context, &widened, kernel) : kernel);
    for (size_t o = 0; o < step->count; o++)
        if (operands[o].tensor != step->operands[o].tensor && is_written(&operands[o]))
            steps = abele_program_append(
                steps, ab_narrow_in_mode(context, step->operands[o].tensor, operands[o].tensor));
    return steps;
}

static bool rounds(const ab_mode_context *context, const ab_given_step *step)
{
    if (!ab_mode_affects_halves(context) || !writes(step, ABELE_HALF))
        return false;
    const bool is_built_in = strncmp(step->kernel, "abele.", strlen("abele.")) == 0;
    if (!is_built_in)
        abele_warn_once("the kernel '%s' rounds its halves by itself, whatever the floating-point mode",
                        step->kernel);
    return is_built_in;
}

/* ---- Quarters ---- */

/* Values that the format holds exactly come through the cast unchanged. */
static abele_program *cast_in_mode(const ab_mode_context *context, const ab_given_step *step)
{
    enum { TO, FROM, TO_METADATA, FROM_METADATA, OPERANDS };
    if (!writes(step, ABELE_QUARTER) || !(context->possible & (ABELE_ROUND_STOCHASTICALLY | ABELE_SATURATE)))
        return NULL;
    const abele_operand *given = step->operands;
    const abele_tensor *from = given[FROM].tensor, *floats = ab_floats_like(context, from);
    const abele_operand reading[OPERANDS] = {{floats, ABELE_OPERAND_WRITE},
                                             given[FROM],
                                             given[FROM_METADATA],
                                             given[FROM_METADATA]},
                        writing[OPERANDS] = {
                            given[TO], {floats, ABELE_OPERAND_READ}, given[TO_METADATA], given[TO_METADATA]};
    if (!floats)
        return NULL;
    const abele_tensor *metadata =
        abele_tensor_reshape(given[TO_METADATA].tensor, abele_tensor_rank(from), abele_tensor_shape(from));
    abele_program *steps =
        abele_tensor_type(from) == ABELE_QUARTER ? make(step, reading) : abele_op_convert(from, floats);
    steps = abele_program_append(steps, ab_prepare_quarters(context, floats, floats, metadata));
    return abele_program_append(steps, make(step, writing));
}

/* ---- Any step ---- */

abele_program *ab_step_in_mode(const ab_mode_context *context, const ab_given_step *step)
{
    if (is_kernel(step, AB_MAP_KERNEL))
        return ab_map_in_mode(context, step);
    if (is_kernel(step, "abele.quarter") && !writes(step, ABELE_HALF))
        return cast_in_mode(context, step);
    if (!computes(step))
        return NULL;

    const bool traps = context->possible & ABELE_TRAP_ALL && !cannot_be_judged(step) &&
                       (writes(step, ABELE_HALF) || writes(step, ABELE_FLOAT) || writes(step, ABELE_DOUBLE));
    abele_operand *operands = ab_duplicate(step->operands, step->count * sizeof *operands);
    abele_program *kernel = rounds(context, step) ? on_floats(context, *step, operands) : NULL;
    abele_program *steps = kernel  ? between_casts(context, step, operands, kernel, traps)
                           : traps ? ab_trap_kernel(context, step, make(step, step->operands))
                                   : NULL;
    free(operands);
    return steps;
}
