/* The floating-point mode: how halves and quarters are rounded, and which faults end a run.
 *
 * Each tile of each replica has a mode, which steps change as they run and which lasts from run to run. It
 * starts with no bit set, unless an option of abele_compile sets some. Steps that can only run with no bit
 * set are compiled as if there were no mode. docs/numbers.md has the details. */
#ifndef ABELE_FLOAT_MODE_H
#define ABELE_FLOAT_MODE_H

#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

enum {
    ABELE_TRAP_INVALID = 1,  /* a NaN is made from operands that are not NaN */
    ABELE_TRAP_DIVISION = 2, /* an infinity comes of dividing by zero, or of the logarithm of zero */
    ABELE_TRAP_OVERFLOW = 4, /* any other infinity is made from finite operands */
    ABELE_TRAP_ALL = 7,
    ABELE_ROUND_STOCHASTICALLY = 8, /* to half and to quarter, drawing from abele_graph_random_state */
    ABELE_NAN_ON_OVERFLOW = 16,     /* a finite number that is too large for a half becomes NaN */
    ABELE_SATURATE = 32, /* otherwise, one that is too large for a half or a quarter becomes the largest */
    ABELE_FLOAT_MODE_ALL = 63
};

/* Makes the halves of a whole graph saturate whatever ABELE_SATURATE says, as Poplar's do. That costs far
 * less than the bit, and holds for constants and initial values too. Fails unless the graph is still empty.
 */
ABELE_API bool abele_graph_saturate_halves(abele_graph *graph);
ABELE_API bool abele_graph_saturates_halves(const abele_graph *graph);

/* abele_type_convert, except that a finite number that is too large for a half becomes the largest. The two
 * are the same within a kernel of such a graph. */
ABELE_API bool abele_type_convert_saturating(abele_type to_type, void *to, abele_type from_type,
                                             const void *from, size_t count);

/* Clears some bits of the mode, and then sets some. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_change_float_mode(unsigned to_clear, unsigned to_set);

/* These copy the mode to and from one ABELE_UINT32. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_save_float_mode(const abele_tensor *to);
ABELE_API ABELE_MUST_USE abele_program *abele_program_restore_float_mode(const abele_tensor *from);

/* Those three steps act on every tile. This takes one over, and returns one that acts only on the tiles of
 * `graph`. */
ABELE_API ABELE_MUST_USE abele_program *abele_program_confine_float_mode(abele_program *step,
                                                                         abele_graph *graph);

ABELE_END_DECLARATIONS

#endif
