/* Input, Output and InOut are declared with the other field types. */
#include <poplar/FieldTypes.hpp>
