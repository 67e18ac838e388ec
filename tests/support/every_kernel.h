/* Small uses of each kernel and vertex type of the operator library, with the results that they must give. */
#ifndef TESTS_EVERY_KERNEL_H
#define TESTS_EVERY_KERNEL_H

#include "support/support.h"

size_t every_kernel_count(void);

/* Compiles uses [begin, end) as program 0. Each has a host read. */
abele_executable *every_kernel_compile(size_t begin, size_t end);

/* Fails the test unless each host read of the engine, which has run such a program, holds the right values.
 */
void every_kernel_expect(abele_engine *engine);

#endif
