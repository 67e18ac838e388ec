/* half, with its limits. Every codelet has its maths functions. */
#include <ipudef.h>
#include <limits>
