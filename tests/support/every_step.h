/* An executable with every kind of step, in two replicas. Its vertices and its kernel are registered. */
#ifndef TESTS_EVERY_STEP_H
#define TESTS_EVERY_STEP_H

#include "support/support.h"

/* Makes them known, for a process that only loads the executable. */
void every_step_register(void);

/* Program 0 has every step that ends, and program 1 the rest. */
abele_executable *every_step_compile(void);

/* Connects the streams and the host function, and runs program 0. */
bool every_step_run(abele_engine *engine, int32_t out[12]);

#endif
