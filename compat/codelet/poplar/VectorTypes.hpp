/* Vector is declared with the other field types. */
#include <poplar/FieldTypes.hpp>
