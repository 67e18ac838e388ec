/* Short names for the arithmetic of operators that are written as expressions. */
#ifndef AB_OPS_MAP_EXPRESSIONS_H
#define AB_OPS_MAP_EXPRESSIONS_H

#include <abele/ops/elementwise.h>

#define AB_PLUS(a, b) ABELE_APPLY(ADD, a, b)
#define AB_MINUS(a, b) ABELE_APPLY(SUBTRACT, a, b)
#define AB_TIMES(a, b) ABELE_APPLY(MULTIPLY, a, b)
#define AB_OVER(a, b) ABELE_APPLY(DIVIDE, a, b)

#endif
