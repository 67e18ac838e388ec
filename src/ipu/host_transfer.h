/* Transfers between the host and tiles. */
#ifndef AB_IPU_HOST_TRANSFER_H
#define AB_IPU_HOST_TRANSFER_H

#include "ipu/operators.h"

/* Adds the phases that move a located view, which is not empty, to the stage in hand. */
void ab_plan_host_transfer(ab_operators *operators, const ab_view *view, bool to_host);

#endif
