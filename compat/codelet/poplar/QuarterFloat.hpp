/* quarter is declared with the other arithmetic types. */
#include <ipudef.h>
