/* quarter is declared with the other arithmetic types. */
#include <abele_codelet/quarter.hpp>
