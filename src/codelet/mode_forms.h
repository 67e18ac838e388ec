/* The second form of a vertex type, which obeys the floating-point mode. It comes from the same sources with
 * a macro, which brings in abele_codelet/mode.h, and ir/mode.c then puts calls to that round its arithmetic.
 * It has the fields of the first form, and then two more. */
#ifndef AB_CODELET_MODE_FORMS_H
#define AB_CODELET_MODE_FORMS_H

#include "base/arena.h"
#include "codelet/catalog.h"

#include <abele/float_mode.h>

#define AB_ROUNDING_FLAG "-DABELE_MODE_ROUNDS"
#define AB_TRAPPING_FLAG "-DABELE_MODE_TRAPS"

/* Scalars of ABELE_UINT32: an Input with the mode, and an InOut that takes the first fault if it is 0. */
enum { AB_MODE_FIELD, AB_FAULT_FIELD, AB_MODE_FIELDS };

enum {
    AB_MODE_OF_VERTICES = ABELE_TRAP_ALL | ABELE_ROUND_STOCHASTICALLY | ABELE_NAN_ON_OVERFLOW | ABELE_SATURATE
};

/* Gives those to a type that has been reflected. */
void ab_add_mode_fields(ab_arena *arena, ab_vertex_type *type);

/* The first of them, or NULL if the type is of the first form. */
const abele_field *ab_mode_fields(const ab_vertex_type *type);

/* That form of one of the catalog's codelets' types, ready to run. Only if it `traps` does it look for
 * faults. It has AB_TRAIT_RANDOM if it rounds to half. */
const ab_vertex_type *ab_catalog_mode_form(ab_catalog *catalog, const ab_vertex_type *type, bool traps);

#endif
