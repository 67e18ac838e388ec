/* Random programs in which many like vertices go back and forth between two arrays, cut and bordered in the
 * ways that people use, with copies, operators and other sets on the same data in between. */
#ifndef TESTS_RANDOM_STENCILS_H
#define TESTS_RANDOM_STENCILS_H

#include "support/support.h"

/* It has one program, and host reads and writes of ABELE_UINT32 and ABELE_UINT8. With `compiled` the vertices
 * come from source; otherwise they are registered functions. */
abele_executable *random_stencils_create(uint64_t seed, bool compiled);

#endif
