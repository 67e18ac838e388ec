/* Finds which C++ vertex types may write through an Input.
 *
 * The source is compiled again with const Inputs, and with casting const away as an error. Each function that
 * then fails, or that could shed const unseen, is replaced by a call to a marker, until the rest compiles. A
 * type that reaches no marker, and whose instructions const does not change, never has a writable pointer to
 * an Input. Any doubt leaves the trait set. */
#ifndef AB_CODELET_INPUT_WRITES_H
#define AB_CODELET_INPUT_WRITES_H

#include "codelet/compiler.h"
#include "codelet/layout.h"

/* Sets AB_TRAIT_WRITES_INPUTS on the `types` of the rewritten `text` that need it. */
bool ab_find_input_writes(ab_compilation compilation, const char *text, ab_codelet_types *types);

#endif
