/* Compiling C that Abele has generated, through the cache. */
#ifndef AB_CODELET_LOADING_GENERATED_H
#define AB_CODELET_LOADING_GENERATED_H

#include "codelet/analysis/ir_task.h"

/* `module` is what the code calls, built for this machine, or NULL; with a module, `text` may be NULL. The
 * task says what to export, widen, price and make; its `code`, `gangs` and `prices` become the answer, in
 * `arena`. */
bool ab_generate(ab_arena *arena, const char *text, const ab_module *module, ab_ir_task *task);

#endif
