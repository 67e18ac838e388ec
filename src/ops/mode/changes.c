/* The steps that change, save and restore the mode. compile/ gives them their meaning. */
#include "ops/mode/mode.h"

static bool plan_change(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->chunks[0] = 1;
    return (call->operand_count <= 1 && call->parameter_bytes >= sizeof(ab_mode_change)) ||
           ab_fail(ABELE_ERROR_ARGUMENT, "a change of the floating-point mode is malformed");
}

static bool refuse_to_run(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    (void)call, (void)stage, (void)chunk;
    return ab_fail(ABELE_ERROR_RUNTIME, "a change of the floating-point mode was not compiled");
}

__attribute__((constructor)) static void register_change(void)
{
    abele_kernel_register(&(abele_kernel){.struct_size = sizeof(abele_kernel),
                                          .name = AB_MODE_KERNEL,
                                          .plan = plan_change,
                                          .run = refuse_to_run});
}

abele_program *abele_program_change_float_mode(unsigned to_clear, unsigned to_set)
{
    if ((to_clear | to_set) > ABELE_FLOAT_MODE_ALL)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the floating-point mode has no bits 0x%x; use those of abele/float_mode.h",
                       (to_clear | to_set) & ~(unsigned)ABELE_FLOAT_MODE_ALL);
    const ab_mode_change change = {to_clear, to_set};
    return abele_program_kernel(AB_MODE_KERNEL, 0, NULL, &change, sizeof change);
}

static abele_program *copy_mode(const abele_tensor *tensor, unsigned use)
{
    if (!ab_given(tensor))
        return NULL;
    if (abele_tensor_type(tensor) != ABELE_UINT32 || abele_tensor_count(tensor) != 1)
        return ab_fail(ABELE_ERROR_TYPE, "the floating-point mode is kept in one unsigned int, and %s is not",
                       ab_operand_phrase(tensor).text);
    return abele_program_kernel(AB_MODE_KERNEL, 1, &(abele_operand){tensor, use}, &(ab_mode_change){0},
                                sizeof(ab_mode_change));
}

abele_program *abele_program_save_float_mode(const abele_tensor *to)
{
    return copy_mode(to, ABELE_OPERAND_WRITE);
}

abele_program *abele_program_restore_float_mode(const abele_tensor *from)
{
    return copy_mode(from, ABELE_OPERAND_READ);
}
