/* Every codelet has the portable __builtin_ipu_ functions; this adds the types that they take. */
#include <ipudef.h>
