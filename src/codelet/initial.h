/* The values that a C++ vertex's member initialisers and default constructor give its state.
 *
 * None of the user's code is run to find them. The optimiser is shown the construction of an object, and each
 * byte of state that it folds to a constant is written to a section of the object file. */
#ifndef AB_CODELET_INITIAL_H
#define AB_CODELET_INITIAL_H

#include "codelet/compiler.h"
#include "codelet/layout.h"
#include "codelet/rewrite.h"

/* Sets `initial` in those of the freshly reflected `types` that have initialisers or a constructor with a
 * body, and adds a line to `*warnings` for each whose construction does not fold. Allocates from `arena`. */
bool ab_find_initial_state(ab_compilation compilation, const ab_rewritten *source, ab_arena *arena,
                           ab_codelet_types *types, const char **warnings);

#endif
