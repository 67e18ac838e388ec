/* Taking what the host reads and writes to where it has moved. */
#ifndef AB_OPTIMISE_RELOCATE_HOST_H
#define AB_OPTIMISE_RELOCATE_HOST_H

#include "optimise/program.h"
#include "optimise/relocation.h"

/* Takes initial values, host handles and the views of the steps between stretches to their homes. */
void ab_relocate_host_views(ab_optimised *program, ab_relocation *relocation);

#endif
