/* Steps that fail now and then, for a random program. Each fails before it writes anything, so the state
 * after a failed run is wholly determined. */
#ifndef TESTS_RANDOM_FAILURES_H
#define TESTS_RANDOM_FAILURES_H

#include "support/random_operands.h"

/* A user's kernel, a slice or update that checks its offset, a load of a row or an abort. What the host
 * writes decides whether it fails, and in a loop perhaps in which turn. */
abele_program *random_failing_step(operand_pool *pool);

#endif
