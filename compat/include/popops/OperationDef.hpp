// The ways to combine elements, numbered as in PopLibs.
#ifndef ABELE_POPOPS_OPERATION_DEF_HPP
#define ABELE_POPOPS_OPERATION_DEF_HPP

namespace popops {

enum class Operation { ADD, MUL, MIN, MAX, LOGICAL_AND, LOGICAL_OR, SQUARE_ADD, LOG_ADD };

} // namespace popops

#endif
