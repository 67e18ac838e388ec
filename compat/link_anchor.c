/* Makes any link that names a Poplar library keep libabele.
 *
 * Makefiles put -lpoplar before their sources, and under --as-needed the linker drops a library that nothing
 * has asked for yet. libpoplar.so and its siblings are therefore linker scripts that name this object first.
 * It defines no global symbol, so it can be linked any number of times. */
#include <abele/common.h>

__attribute__((used)) static const char *(*const anchor)(void) = abele_version;
