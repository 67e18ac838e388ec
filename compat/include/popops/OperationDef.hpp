// The ways to combine elements. Each has the value of its abele_reduction.
#ifndef ABELE_POPOPS_OPERATION_DEF_HPP
#define ABELE_POPOPS_OPERATION_DEF_HPP

#include <abele/program.h>

namespace popops {

enum class Operation {
    ADD = ABELE_REDUCE_ADD,
    MUL = ABELE_REDUCE_MULTIPLY,
    MIN = ABELE_REDUCE_MIN,
    MAX = ABELE_REDUCE_MAX,
    LOGICAL_AND = ABELE_REDUCE_AND,
    LOGICAL_OR = ABELE_REDUCE_OR,
    SQUARE_ADD = ABELE_REDUCE_SQUARE_ADD,
    LOG_ADD = ABELE_REDUCE_LOG_ADD
};

} // namespace popops

#endif
