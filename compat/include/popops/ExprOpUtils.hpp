// Writing the element-wise operations by the names of their enumerators.
#ifndef ABELE_POPOPS_EXPR_OP_UTILS_HPP
#define ABELE_POPOPS_EXPR_OP_UTILS_HPP

#include <popops/ExprOp.hpp>

#include <ostream>

namespace popops {
namespace expr {
namespace ostream_ext {

/* clang-format off */
#define ABELE_NAME(NAME) case Enum::NAME: return out << #NAME;

inline std::ostream &operator<<(std::ostream &out, const UnaryOpType &operation)
{
    using Enum = UnaryOpType;
    switch (operation) {
    ABELE_NAME(ABSOLUTE) ABELE_NAME(ASIN) ABELE_NAME(BITWISE_NOT) ABELE_NAME(CBRT) ABELE_NAME(CEIL)
    ABELE_NAME(COS) ABELE_NAME(COUNT_LEADING_ZEROS) ABELE_NAME(ERF) ABELE_NAME(EXPONENT)
    ABELE_NAME(EXPONENT_MINUS_ONE) ABELE_NAME(EXPONENT2) ABELE_NAME(FLOOR) ABELE_NAME(GELU_ERF)
    ABELE_NAME(INVERSE) ABELE_NAME(IS_FINITE) ABELE_NAME(IS_INF) ABELE_NAME(IS_NAN) ABELE_NAME(LOGARITHM)
    ABELE_NAME(LOGARITHM_ONE_PLUS) ABELE_NAME(LOGICAL_NOT) ABELE_NAME(NEGATE) ABELE_NAME(NEARBY_INT)
    ABELE_NAME(POPCOUNT) ABELE_NAME(RELU) ABELE_NAME(SIGNUM) ABELE_NAME(SIN) ABELE_NAME(TAN) ABELE_NAME(TANH)
    ABELE_NAME(ROUND) ABELE_NAME(SQRT) ABELE_NAME(SQUARE) ABELE_NAME(SIGMOID) ABELE_NAME(RSQRT)
    ABELE_NAME(TRUNC)
    }
    return out << static_cast<int>(operation);
}

inline std::ostream &operator<<(std::ostream &out, const BinaryOpType &operation)
{
    using Enum = BinaryOpType;
    switch (operation) {
    ABELE_NAME(ADD) ABELE_NAME(ATAN2) ABELE_NAME(BITWISE_AND) ABELE_NAME(BITWISE_OR) ABELE_NAME(BITWISE_XOR)
    ABELE_NAME(BITWISE_XNOR) ABELE_NAME(DIVIDE) ABELE_NAME(EQUAL) ABELE_NAME(GREATER_THAN_EQUAL)
    ABELE_NAME(GREATER_THAN) ABELE_NAME(INV_STD_DEV_TO_VARIANCE) ABELE_NAME(LESS_THAN_EQUAL)
    ABELE_NAME(LOGICAL_AND) ABELE_NAME(LOGICAL_OR) ABELE_NAME(LESS_THAN) ABELE_NAME(MAXIMUM)
    ABELE_NAME(MINIMUM) ABELE_NAME(MULTIPLY) ABELE_NAME(NOT_EQUAL) ABELE_NAME(POWER) ABELE_NAME(REMAINDER)
    ABELE_NAME(SHIFT_LEFT) ABELE_NAME(SHIFT_RIGHT) ABELE_NAME(SHIFT_RIGHT_SIGN_EXTEND) ABELE_NAME(SUBTRACT)
    ABELE_NAME(VARIANCE_TO_INV_STD_DEV)
    }
    return out << static_cast<int>(operation);
}

inline std::ostream &operator<<(std::ostream &out, const TernaryOpType &operation)
{
    using Enum = TernaryOpType;
    switch (operation) {
    ABELE_NAME(CLAMP) ABELE_NAME(SELECT)
    }
    return out << static_cast<int>(operation);
}

#undef ABELE_NAME
/* clang-format on */

} // namespace ostream_ext
} // namespace expr
} // namespace popops

#endif
