// Lower and upper factors, without pivots. See abele_op_lu.
#ifndef ABELE_POPLIN_LU_FACTORIZATION_HPP
#define ABELE_POPLIN_LU_FACTORIZATION_HPP

#include <abele/compat/solvers.hpp>

namespace poplin {
namespace experimental {

// The factors are floats.
inline std::pair<poplar::Tensor, poplar::Tensor> LUFactorization(poplar::Graph &graph,
                                                                 const poplar::Tensor &a,
                                                                 poplar::program::Sequence &steps,
                                                                 const poplar::DebugContext &context = {})
{
    const poplar::Tensor l = abele::compat::addMatrices(graph, poplar::FLOAT, {a.dim(0), a.dim(0)},
                                                        {context, "L"}),
                         u = abele::compat::addMatrices(graph, poplar::FLOAT, a.shape(), {context, "U"});
    const bool isFloat = a.elementType() == poplar::FLOAT;
    if (!isFloat)
        abele::compat::addWork(steps, abele_op_convert(a.toAbele(), u.toAbele()), context);
    abele::compat::addWork(steps, abele_op_lu(l.toAbele(), u.toAbele(), (isFloat ? a : u).toAbele()),
                           context);
    return {l, u};
}

} // namespace experimental
} // namespace poplin

#endif
