/* What a step does to the elements of variables. */
#ifndef AB_IPU_USES_H
#define AB_IPU_USES_H

#include "executable/executable.h"

typedef enum ab_use {
    AB_USE_READ,
    AB_USE_UPDATE,    /* reads, and may write */
    AB_USE_OVERWRITE, /* writes each element once */
    AB_USE_OUTPUT,    /* likewise, except for those that a vertex skips */
    AB_USE_DISCARD
} ab_use;

typedef void ab_use_visitor(void *context, const ab_block *block, ab_use use);

/* Visits the step's own uses, but not its children's. The blocks' places mean nothing. */
void ab_step_each_use(const abele_executable *executable, const ab_step *step, ab_use_visitor *visit,
                      void *context);

/* For a step that is control or host IO. */
bool ab_step_writes_view(const abele_executable *executable, const ab_step *step, size_t view);

#endif
