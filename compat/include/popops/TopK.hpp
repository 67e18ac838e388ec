// The k largest or smallest along the last dimension. See abele/ops/sort.h.
#ifndef ABELE_POPOPS_TOP_K_HPP
#define ABELE_POPOPS_TOP_K_HPP

#include <poplar/Graph.hpp>
#include <popops/SortOrder.hpp>
#include <poputil/detail/operators.hpp>

namespace popops {

struct TopKParams {
    TopKParams(unsigned count, bool wantLargest, SortOrder order, bool stable = false) noexcept
        : k(count), largest(wantLargest), sortOrder(order), stableSort(stable)
    {
    }

    // With SortOrder::NONE the best comes first.
    abele_ranking toAbele(const poplar::Tensor &keys) const
    {
        return {keys.rank() > 0 ? keys.rank() - 1 : 0, k, largest,
                sortOrder == SortOrder::NONE ? largest : sortOrder == SortOrder::DESCENDING};
    }

    unsigned k;
    bool largest;
    SortOrder sortOrder;
    bool stableSort; // Abele's sorts are all stable
};

inline std::ostream &operator<<(std::ostream &out, const TopKParams &params)
{
    return out << "{k=" << params.k << ", largest=" << (params.largest ? "true" : "false")
               << ", sortOrder=" << params.sortOrder
               << ", stableSort=" << (params.stableSort ? "true" : "false") << '}';
}

inline poplar::Tensor createTopKInput(poplar::Graph &graph, const poplar::Type &type,
                                      const std::vector<std::size_t> &shape, const TopKParams &,
                                      const poplar::DebugContext &context = {})
{
    return graph.addVariable(type, shape, poplar::VariableMappingMethod::LINEAR, context);
}

inline poplar::Tensor topK(poplar::Graph &graph, poplar::program::Sequence &steps, const poplar::Tensor &keys,
                           const TopKParams &params, const poplar::DebugContext &context = {})
{
    return abele::compat::resultOf(abele_op_top_k(graph.toAbele(), context.toAbele(), keys.toAbele(),
                                                  params.toAbele(keys), nullptr, steps.abeleSteps()));
}

inline std::pair<poplar::Tensor, poplar::Tensor>
topKKeyValue(poplar::Graph &graph, poplar::program::Sequence &steps, const poplar::Tensor &keys,
             const poplar::Tensor &values, const TopKParams &params, const poplar::DebugContext &context = {})
{
    const abele_tensor *chosen = nullptr;
    const poplar::Tensor best = abele::compat::resultOf(
        abele_op_top_k_with(graph.toAbele(), context.toAbele(), keys.toAbele(), values.toAbele(),
                            params.toAbele(keys), &chosen, steps.abeleSteps()));
    return {best, abele::compat::resultOf(chosen)};
}

inline std::pair<poplar::Tensor, poplar::Tensor>
topKWithPermutation(poplar::Graph &graph, poplar::program::Sequence &steps, const poplar::Tensor &keys,
                    const TopKParams &params, const poplar::DebugContext &context = {})
{
    const abele_tensor *positions = nullptr;
    const poplar::Tensor best =
        abele::compat::resultOf(abele_op_top_k(graph.toAbele(), context.toAbele(), keys.toAbele(),
                                               params.toAbele(keys), &positions, steps.abeleSteps()));
    return {best, poplar::Tensor::fromAbele(positions)};
}

} // namespace popops

#endif
