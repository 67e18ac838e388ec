// Orthogonal and upper factors. See abele_poplin_qr.
#ifndef ABELE_POPLIN_QR_FACTORIZATION_HPP
#define ABELE_POPLIN_QR_FACTORIZATION_HPP

#include <poplin/detail/solvers.hpp>

#include <array>

namespace abele {
namespace compat {

inline void checkTall(std::size_t rows, std::size_t columns)
{
    if (rows < columns)
        throw poputil::poplibs_error("QRFactorization: A has " + std::to_string(rows) +
                                     " rows, which is fewer than its " + std::to_string(columns) +
                                     " columns");
}

} // namespace compat
} // namespace abele

namespace poplin {
namespace experimental {

// A {m, n} and Q {m, m}.
inline std::array<poplar::Tensor, 2> createQRFactorizationMatrices(poplar::Graph &graph,
                                                                   const poplar::Type &type, std::size_t m,
                                                                   std::size_t n,
                                                                   const poplar::DebugContext &context = {})
{
    abele::compat::checkTall(m, n);
    return {{abele::compat::addMatrices(graph, type, {m, n}, {context, "A"}),
             abele::compat::addMatrices(graph, type, {m, m}, {context, "Q"})}};
}

// Replaces `a` by R, and multiplies `q`, which is usually the identity, by the orthogonal factor.
inline void QRFactorization(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &q,
                            poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                            const poplar::OptionFlags &options = {})
{
    abele::compat::poplinOptions(ABELE_POPLIN_QR, options);
    if (a.rank() == 2)
        abele::compat::checkTall(a.dim(0), a.dim(1));
    abele::compat::addWork(
        steps, abele_poplin_qr(graph.toAbele(), context.toAbele(), a.toAbele(), q.toAbele()), context);
}

} // namespace experimental
} // namespace poplin

#endif
