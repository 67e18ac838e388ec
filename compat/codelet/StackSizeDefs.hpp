/* Graphcore's compiler finds this header with or without its folder. */
#include <poplar/StackSizeDefs.hpp>
