/* The operators of a random program, and the control flow and streams around them. */
#ifndef TESTS_RANDOM_OPERATORS_H
#define TESTS_RANDOM_OPERATORS_H

#include "support/random_program.h"

/* Makes `count` programs that share data, and among whose steps are some of random_program_leaf. */
void random_operator_programs(random_program *program, size_t count, abele_program **programs);

#endif
