/* The kernels that end a run at a floating-point fault. They judge values and not the CPU's flags, which
 * padding lanes and the libraries beneath the kernels also set.
 *
 * The first operand of each is one byte that it writes, and its parameters are the text that it reports. */
#include "ops/mode/mode.h"
#include "ops/walk.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 1024 };

/* How far from finite some numbers are. */
enum { ALL_FINITE, HAS_INFINITY, HAS_NAN };

static const char *trap_name(unsigned fault)
{
    return fault & ABELE_TRAP_INVALID    ? "invalid operation"
           : fault & ABELE_TRAP_DIVISION ? "division by zero"
                                         : "overflow";
}

static bool plan_with(const abele_kernel_call *call, abele_kernel_plan *plan, size_t first_floating,
                      bool fits)
{
    const char *text = call->parameters;
    fits = fits && call->operands->type == ABELE_UINT8 && call->operands->count == 1 &&
           call->parameter_bytes > 0 && !text[call->parameter_bytes - 1];
    for (size_t o = first_floating; fits && o < call->operand_count; o++)
        fits = ab_is_floating(call->operands[o].type);
    plan->chunks[0] = 1;
    plan->strided = ABELE_ALL_OPERANDS;
    return fits || ab_fail(ABELE_ERROR_ARGUMENT, "the operands of a floating-point trap do not fit");
}

static double read_first(const abele_array *array)
{
    double value;
    abele_type_convert(ABELE_DOUBLE, &value, array->type, array->data, 1);
    return value;
}

/* ---- Faults that a map or a vertex has noted ---- */

static bool plan_report(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    return plan_with(call, plan, 2,
                     call->operand_count == 2 &&
                         (call->operands[1].type == ABELE_UINT16 || call->operands[1].type == ABELE_UINT32));
}

static ab_phrase line_of(const char *text, size_t number)
{
    for (; number > 0 && strchr(text, '\n'); number--)
        text = strchr(text, '\n') + 1;
    return ab_phrase_of("%.*s", (int)strcspn(text, "\n"), text);
}

static bool report(const abele_kernel_call *call, size_t place, uint32_t fault)
{
    const uint32_t detail = fault >> AB_FAULT_DETAIL_SHIFT;
    if (call->operands[1].type == ABELE_UINT16)
        return ab_fail(ABELE_ERROR_RUNTIME, "floating-point trap: %s in %s, for element %zu of %s",
                       trap_name(fault), detail < AB_OPERATION_COUNT ? ab_operation(detail)->word : "a map",
                       place, (const char *)call->parameters);
    return ab_fail(ABELE_ERROR_RUNTIME, "floating-point trap: %s%s in vertex %s of compute set '%s'",
                   trap_name(fault), detail ? ab_phrase_of(" at line %u", detail).text : "",
                   line_of(call->parameters, place + 1).text, line_of(call->parameters, 0).text);
}

static bool run_report(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage, (void)chunk;
    const abele_array *faults = &call->operands[1];
    ab_walk walk;
    if (faults->count)
        ab_walk_begin(&walk, faults, NULL);
    for (size_t begin = 0; begin < faults->count; begin += BLOCK) {
        const size_t length = AB_MIN(faults->count - begin, BLOCK);
        static const uint32_t none[BLOCK];
        uint32_t held[BLOCK], found[BLOCK];
        const void *read = ab_walk_read(&walk, begin, length, held);
        if (memcmp(read, none, length * walk.element_bytes) == 0)
            continue;
        ab_convert(ABELE_UINT32, found, faults->type, read, length);
        for (size_t i = 0; i < length; i++)
            if (found[i])
                return report(call, begin + i, found[i]);
    }
    *(uint8_t *)call->operands->data = 0;
    return true;
}

/* ---- Kernels, seen from outside ---- */

/* The place of the first NaN if `wanted` has ABELE_TRAP_INVALID, or infinity if it has any other bit. */
static size_t find(const abele_array *array, unsigned wanted)
{
    const abele_type working = ab_working_type(array->type);
    ab_primitive *classify = ab_primitive_for(ABELE_OP_IS_FINITE, working);
    ab_walk walk;
    if (wanted && array->count)
        ab_walk_begin(&walk, array, NULL);
    for (size_t begin = 0; wanted && begin < array->count; begin += BLOCK) {
        const size_t length = AB_MIN(array->count - begin, BLOCK);
        double held[BLOCK], values[BLOCK];
        float floats[BLOCK];
        const void *read = ab_walk_read(&walk, begin, length, held);
        if (array->type == ABELE_HALF) {
            ab_convert(ABELE_FLOAT, floats, ABELE_HALF, read, length);
            read = floats;
        }
        bool is_finite[BLOCK];
        classify(is_finite, read, read, read, length);
        if (!memchr(is_finite, false, length))
            continue;
        ab_convert(ABELE_DOUBLE, values, working, read, length);
        for (size_t i = 0; i < length; i++)
            if (!isfinite(values[i]) &&
                (isnan(values[i]) ? wanted & ABELE_TRAP_INVALID : wanted > ABELE_TRAP_INVALID))
                return begin + i;
    }
    return array->count;
}

static bool plan_survey(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->never_fails = true;
    return plan_with(call, plan, 1, call->operand_count >= 1);
}

static bool run_survey(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage, (void)chunk;
    uint8_t worst = ALL_FINITE;
    for (const abele_array *input = call->operands + 1; input < call->operands + call->operand_count; input++)
        if (worst != HAS_NAN && find(input, ABELE_TRAP_ALL) < input->count)
            worst = find(input, ABELE_TRAP_INVALID) < input->count ? HAS_NAN : HAS_INFINITY;
    *(uint8_t *)call->operands->data = worst;
    return true;
}

enum { MODE = 1, SURVEY, RESULT, JUDGED_OPERANDS };

static bool plan_judge(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    const abele_array *operands = call->operands;
    return plan_with(call, plan, RESULT,
                     call->operand_count == JUDGED_OPERANDS && operands[MODE].type == ABELE_UINT32 &&
                         operands[MODE].count == 1 && operands[SURVEY].type == ABELE_UINT8 &&
                         operands[SURVEY].count == 1);
}

static bool run_judge(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)stage, (void)chunk;
    const abele_array *result = &call->operands[RESULT];
    const unsigned mode = (unsigned)read_first(&call->operands[MODE]);
    const double before = read_first(&call->operands[SURVEY]);
    const unsigned traps[] = {before == (double)ALL_FINITE ? ABELE_TRAP_OVERFLOW : 0,
                              before < (double)HAS_NAN ? ABELE_TRAP_INVALID : 0};
    for (size_t t = 0; t < AB_COUNT_OF(traps); t++) {
        const size_t place = find(result, traps[t] & mode);
        if (place < result->count)
            return ab_fail(ABELE_ERROR_RUNTIME, "floating-point trap: %s in %s, for element %zu of %s",
                           trap_name(traps[t]), line_of(call->parameters, 0).text, place,
                           line_of(call->parameters, 1).text);
    }
    *(uint8_t *)call->operands->data = 0;
    return true;
}

static const abele_kernel report_kernel = {sizeof(abele_kernel), "abele.trap", .plan = plan_report,
                                           .run = run_report},
                          survey_kernel = {sizeof(abele_kernel), "abele.trap_inputs", .plan = plan_survey,
                                           .run = run_survey},
                          judge_kernel = {sizeof(abele_kernel), "abele.trap_result", .plan = plan_judge,
                                          .run = run_judge};

__attribute__((constructor)) static void register_traps(void)
{
    abele_kernel_register(&report_kernel);
    abele_kernel_register(&survey_kernel);
    abele_kernel_register(&judge_kernel);
}

/* ---- Building the steps ---- */

static abele_operand new_byte(const ab_mode_context *context)
{
    return (abele_operand){abele_graph_add_like(context->graph, "trap", ABELE_UINT8, 1, &context->mode),
                           ABELE_OPERAND_WRITE};
}

abele_program *ab_trap_vertices(const ab_mode_context *context, const abele_tensor *faults, const char *names)
{
    const abele_operand operands[] = {new_byte(context), {faults, ABELE_OPERAND_READ}};
    return abele_program_kernel(report_kernel.name, AB_COUNT_OF(operands), operands, names,
                                strlen(names) + 1);
}

abele_program *ab_trap_map(const ab_mode_context *context, const abele_tensor *faults,
                           const abele_tensor *result)
{
    return ab_trap_vertices(context, faults, ab_operand_phrase(result).text);
}

/* `worst` takes the survey of the step's inputs. */
static abele_program *watch(const ab_mode_context *context, const ab_given_step *step, abele_operand worst,
                            abele_program *work)
{
    abele_operand *inputs = AB_NEW(abele_operand, step->count + 1);
    size_t count = 0;
    inputs[count++] = worst;
    for (const abele_operand *operand = step->operands; operand < step->operands + step->count; operand++) {
        if (!ab_is_floating(abele_tensor_type(operand->tensor)))
            continue;
        const abele_operand read = {operand->tensor, ABELE_OPERAND_READ};
        if (operand->use & ABELE_OPERAND_READ)
            inputs[count++] = read;
        if (!(operand->use & ABELE_OPERAND_WRITE))
            continue;
        const abele_operand operands[] = {new_byte(context), [MODE] = {context->mode, ABELE_OPERAND_READ},
                                          [SURVEY] = {inputs->tensor, ABELE_OPERAND_READ}, [RESULT] = read};
        const ab_phrase text = ab_phrase_of("%s\n%s", step->kernel, ab_operand_phrase(operand->tensor).text);
        work = abele_program_append(work, abele_program_kernel(judge_kernel.name, JUDGED_OPERANDS, operands,
                                                               text.text, strlen(text.text) + 1));
    }
    abele_program *survey = abele_program_kernel(survey_kernel.name, count, inputs, "", 1);
    free(inputs);
    return abele_program_append(survey, work);
}

abele_program *ab_trap_kernel(const ab_mode_context *context, const ab_given_step *step, abele_program *work)
{
    return watch(context, step, new_byte(context), work);
}

/* The inputs are those of the whole group. */
abele_program *ab_trap_collective(const ab_mode_context *context, abele_collective collective,
                                  const abele_tensor *from, const abele_tensor *to, abele_program *work)
{
    const abele_operand worst = new_byte(context),
                        operands[] = {{from, ABELE_OPERAND_READ}, {to, ABELE_OPERAND_WRITE}};
    collective.kind = ABELE_ALL_REDUCE;
    collective.reduction = ABELE_REDUCE_MAX;
    work = abele_program_sequence(
        ABELE_PROGRAMS(abele_program_collective(collective, worst.tensor, worst.tensor), work));
    return watch(context,
                 &(ab_given_step){"a collective", .count = AB_COUNT_OF(operands), .operands = operands},
                 worst, work);
}
