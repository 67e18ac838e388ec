// What the forwarding functions of the element-wise operators and the reductions share.
#ifndef ABELE_POPUTIL_DETAIL_OPERATORS_HPP
#define ABELE_POPUTIL_DETAIL_OPERATORS_HPP

#include <abele/ops.h>
#include <poplar/Graph.hpp>
#include <poputil/exceptions.hpp>

namespace abele {
namespace compat {

inline poplar::Tensor resultOf(const abele_tensor *tensor)
{
    return poplar::Tensor::fromAbele(checkOperator(tensor));
}

// For a call that may have run a user's callback, whose exception goes first.
template <class Result> Result checkAfterCallback(Result result)
{
    return callbackException() ? check(result) : checkOperator(result);
}

// For an argument that the C call takes as absent if it is null.
inline const abele_tensor *required(const poplar::Tensor &tensor)
{
    return check(tensor.toAbele());
}

inline const abele_tensor *handleOrNull(const poplar::Tensor &tensor)
{
    return tensor.valid() ? tensor.toAbele() : nullptr;
}

inline poplar::Tensor tensorOrNone(const abele_tensor *tensor)
{
    return tensor ? poplar::Tensor::fromAbele(tensor) : poplar::Tensor();
}

// Takes over `work`.
inline void addWork(poplar::program::Sequence &steps, abele_program *work,
                    const poplar::DebugContext &context)
{
    checkOperator(abele_program_add(steps.abeleSteps(), abele_program_named(work, context.toAbele())));
}

inline abele_expr leafOf(const poplar::Tensor &tensor)
{
    abele_expr leaf = abele_expr();
    leaf.operation = ABELE_OP_TENSOR;
    leaf.tensor = tensor.toAbele();
    return leaf;
}

// The number must outlive the result.
inline abele_expr leafOf(const float &number)
{
    abele_expr leaf = abele_expr();
    leaf.operation = ABELE_OP_NUMBER;
    leaf.number = valuesOf(number);
    return leaf;
}

} // namespace compat
} // namespace abele

#endif
