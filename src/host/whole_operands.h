/* Operands that are copied to the workspace before a kernel's first stage, and back after its last.
 *
 * Where indices steer the kernel to a small part of an operand, as in a dynamic slice, only that is copied.
 */
#ifndef AB_HOST_WHOLE_OPERANDS_H
#define AB_HOST_WHOLE_OPERANDS_H

#include "executable/kernel_call.h"
#include "host/backend.h"

typedef struct ab_whole_operands ab_whole_operands;

/* `locations` has those of the operands that are copied, and with `planned`, which must last, of all. */
ab_whole_operands *ab_whole_operands_plan(ab_host *host, size_t step, const ab_kernel_call *planned,
                                          const bool *is_copied, const ab_location *locations);

/* Frees what is not in the host's arena. */
void ab_whole_operands_free(ab_whole_operands *operands);

void ab_whole_operands_gather(ab_whole_operands *operands, const ab_frame *frame);
void ab_whole_operands_scatter(ab_whole_operands *operands, const ab_frame *frame);

#endif
