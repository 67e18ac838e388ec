/* Expressions as straight-line code.
 *
 * Adding an expression checks it, gives its numbers their types, and spells out the widening and narrowing of
 * halves and small integers, so that each value is an input, a number, a cast or one primitive. Equal values
 * are kept once. */
#ifndef AB_OPS_FORMULA_H
#define AB_OPS_FORMULA_H

#include "base/table.h"
#include "ops/common.h"

/* It has no padding, because it is hashed and saved. In a formula the arguments are earlier values, and in
 * the map kernel they are registers. Arguments that the operation lacks repeat the first. */
typedef struct ab_value {
    uint64_t bits; /* a number as an element of its type, or the index of an input */
    uint32_t arguments[3];
    uint16_t operation;
    uint8_t argument_type, type;
} ab_value;

/* Zeroed it is empty. */
typedef struct ab_formula {
    AB_ARRAY(ab_value) values;
    AB_ARRAY(const abele_tensor *) inputs;
    ab_table by_value, by_input, by_node, node_types;
} ab_formula;

/* Returns the index of the expression's value, or AB_ABSENT with an error. An expression of numbers alone
 * gets the type `preferred`, unless that is ABELE_NO_TYPE. */
size_t ab_formula_add(ab_formula *formula, const abele_expr *expr, abele_type preferred);

void ab_formula_free(ab_formula *formula);

/* Names an expression that has been added, for a message. */
ab_phrase ab_expr_phrase(const abele_expr *expr, abele_type type);

#endif
