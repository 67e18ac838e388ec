/* The IPU's arithmetic types. */
#include <abele_codelet/ipu_types.h>
