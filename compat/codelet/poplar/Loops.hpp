/* rptsize_t, the count of a loop that an IPU can run in hardware. */
#include <ipudef.h>
