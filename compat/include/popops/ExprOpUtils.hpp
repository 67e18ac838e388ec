// Writing the element-wise operations by the names of their enumerators.
#ifndef ABELE_POPOPS_EXPR_OP_UTILS_HPP
#define ABELE_POPOPS_EXPR_OP_UTILS_HPP

#include <abele/compat/enumerations.hpp>
#include <popops/ExprOp.hpp>

namespace popops {
namespace expr {
namespace ostream_ext {

#define ABELE_NAME(NAME, OPERATION) #NAME,

inline std::ostream &operator<<(std::ostream &out, const UnaryOpType &operation)
{
    return out << abele::compat::enumeratorName(static_cast<std::size_t>(operation),
                                                {ABELE_EACH_UNARY_OPERATION(ABELE_NAME)});
}

inline std::ostream &operator<<(std::ostream &out, const BinaryOpType &operation)
{
    return out << abele::compat::enumeratorName(static_cast<std::size_t>(operation),
                                                {ABELE_EACH_BINARY_OPERATION(ABELE_NAME)});
}

inline std::ostream &operator<<(std::ostream &out, const TernaryOpType &operation)
{
    return out << abele::compat::enumeratorName(static_cast<std::size_t>(operation),
                                                {ABELE_EACH_TERNARY_OPERATION(ABELE_NAME)});
}

#undef ABELE_NAME

} // namespace ostream_ext
} // namespace expr
} // namespace popops

#endif
