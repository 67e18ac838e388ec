/* A library that the program opens. Its kernel multiplies numbers, and refuses a 13. The factor is 2, unless
 * its address is the parameter or the second operand. */
#include <abele/abele.h>

static bool plan(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->spaces[0] = (abele_space){.rank = 1, .extents = {call->operands->count}, .operations = 1e5};
    return true;
}

static void touch(const abele_kernel_call *call, size_t stage, const abele_box *box,
                  abele_region_visitor *visit, void *context)
{
    visit(context, &(abele_region){0, 1, &call->operands->count, box->begin, box->end});
    if (call->operand_count > 1)
        visit(context, &(abele_region){1, 1, (size_t[]){1}, (size_t[]){0}, (size_t[]){1}});
}

static bool run_box(const abele_kernel_call *call, size_t stage, const abele_box *box)
{
    uint32_t *numbers = call->operands->data;
    const uint32_t *const *factor = call->parameter_bytes     ? call->parameters
                                    : call->operand_count > 1 ? call->operands[1].data
                                                              : NULL;
    for (size_t i = box->begin[0]; i < box->end[0]; i++) {
        if (numbers[i] == 13) {
            abele_error_raise(ABELE_ERROR_RUNTIME, "element %zu is unlucky", i);
            return false;
        }
        numbers[i] *= factor ? **factor : 2;
    }
    return true;
}

abele_program *double_all(const abele_tensor *numbers);

abele_program *double_all(const abele_tensor *numbers)
{
    abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "double", .plan = plan, .run_box = run_box, .touch = touch});
    return abele_program_kernel("double", 1, &(abele_operand){numbers, ABELE_OPERAND_UPDATE}, NULL, 0);
}
