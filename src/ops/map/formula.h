/* Expressions as straight-line code.
 *
 * Adding an expression checks it, gives its numbers their types, and spells out the widening and narrowing of
 * halves and small integers, so that each value is an input, a number, a cast or one primitive. Equal values
 * are kept once. */
#ifndef AB_OPS_MAP_FORMULA_H
#define AB_OPS_MAP_FORMULA_H

#include "base/table.h"
#include "ops/common.h"

/* It has no padding, because it is hashed and saved. In a formula the arguments are earlier values, and in
 * the map kernel they are registers. Arguments that the operation lacks repeat the first. */
typedef struct ab_value {
    /* A number as an element of its type, or the index of an input. It is 1 for a cast that saturates, and
     * for any other operation that is there only because halves are worked out as floats. */
    uint64_t bits;
    uint32_t arguments[3];
    uint16_t operation;
    uint8_t argument_type, type;
} ab_value;

static inline bool ab_value_saturates(const ab_value *value)
{
    return value->operation == ABELE_OP_CAST && value->type == ABELE_HALF && value->bits;
}

/* What becomes of a floating number that is combined with integers which cannot hold it. */
typedef enum ab_number_rule { AB_NUMBERS_MUST_FIT, AB_NUMBERS_ARE_CAST } ab_number_rule;

/* Zeroed it is empty. */
typedef struct ab_formula {
    AB_ARRAY(ab_value) values;
    AB_ARRAY(const abele_tensor *) inputs;
    ab_table by_value, by_input, by_node, node_types;
    ab_number_rule numbers;
    bool saturates; /* its halves */
} ab_formula;

/* Returns the index of the expression's value, or AB_ABSENT with an error. An expression of numbers alone
 * gets the type `preferred`, unless that is ABELE_NO_TYPE. */
size_t ab_formula_add(ab_formula *formula, const abele_expr *expr, abele_type preferred);

void ab_formula_free(ab_formula *formula);

/* Checks one node, `depth` levels down, and that there is stack enough to go on to its arguments. */
bool ab_check_expr_node(const abele_expr *expr, size_t depth);

/* Names an expression that has been added, for a message. */
ab_phrase ab_expr_phrase(const abele_expr *expr, abele_type type);

#endif
