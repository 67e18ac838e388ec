// Broadcasting by NumPy's rules. Each call replaces the tensors that it is given.
#ifndef ABELE_POPUTIL_BROADCAST_HPP
#define ABELE_POPUTIL_BROADCAST_HPP

#include <abele/ops.h>
#include <poplar/Tensor.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline void broadcastToMatch(poplar::Tensor &tensor, const std::vector<std::size_t> &shape)
{
    tensor = poplar::Tensor::fromAbele(abele::compat::checkOperator(
        abele_tensor_broadcast_to(tensor.toAbele(), shape.size(), shape.data())));
}

inline void broadcastToMatch(poplar::Tensor &a, poplar::Tensor &b, poplar::Tensor &c)
{
    const abele_tensor *tensors[] = {a.toAbele(), b.toAbele(), c.toAbele()};
    abele::compat::checkOperator(abele_tensor_broadcast_together(3, tensors));
    a = poplar::Tensor::fromAbele(tensors[0]);
    b = poplar::Tensor::fromAbele(tensors[1]);
    c = poplar::Tensor::fromAbele(tensors[2]);
}

inline void broadcastToMatch(poplar::Tensor &a, poplar::Tensor &b)
{
    broadcastToMatch(a, b, b);
}

inline bool canBroadcastToMatch(const poplar::Tensor &a, const poplar::Tensor &b)
{
    auto tensors = abele::compat::toHandles({a, b});
    const bool possible = abele_tensor_broadcast_together(tensors.size(), tensors.data());
    abele_error_take(nullptr);
    return possible;
}

inline void expandToMatchRanks(poplar::Tensor &a, poplar::Tensor &b)
{
    poplar::Tensor &lower = a.rank() < b.rank() ? a : b;
    const poplar::Tensor &higher = a.rank() < b.rank() ? b : a;
    lower = lower.expand(std::vector<std::size_t>(higher.rank() - lower.rank(), 0));
}

} // namespace poputil

#endif
