// Scattering windows by index. See abele_popops_scatter.
#ifndef ABELE_POPOPS_SCATTER_HPP
#define ABELE_POPOPS_SCATTER_HPP

#include <poplar/Graph.hpp>
#include <popops/detail/slicing.hpp>

#include <functional>

namespace popops {

// Is given a window and its update, and returns the window's new values.
using UpdateComputationFunc = std::function<poplar::Tensor(poplar::Graph &, poplar::Tensor &,
                                                           poplar::Tensor &, poplar::program::Sequence &)>;

inline void scatter(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &indices,
                    const poplar::Tensor &updates, std::size_t vectorDim,
                    const std::vector<unsigned> &windowDims, const std::vector<std::size_t> &droppedDims,
                    const std::vector<unsigned> &indexedDims, const UpdateComputationFunc &combine,
                    poplar::program::Sequence &steps, const poplar::DebugContext &context = {},
                    const poplar::OptionFlags &options = {})
{
    struct Combiner {
        poplar::Graph &graph;
        const UpdateComputationFunc &combine;

        static const abele_tensor *call(void *state, const abele_tensor *current, const abele_tensor *update,
                                        abele_program **body)
        {
            const Combiner &self = *static_cast<Combiner *>(state);
            const abele_tensor *result = nullptr;
            abele::compat::guarded([&] {
                poplar::Tensor a = poplar::Tensor::fromAbele(current), b = poplar::Tensor::fromAbele(update);
                poplar::program::Sequence work;
                const poplar::Tensor combined = self.combine(self.graph, a, b, work);
                abele::compat::checkOperator(abele_program_add(body, work.toAbele()));
                result = combined.toAbele();
            });
            return result;
        }
    } combiner = {graph, combine};

    const abele::compat::Indexing indexing(vectorDim, indexedDims, droppedDims,
                                           {windowDims.begin(), windowDims.end()},
                                           abele::compat::SliceOptions("scatter", options).unvalidatedRule());
    abele_program *work = abele_popops_scatter(graph.toAbele(), context.toAbele(), tensor.toAbele(),
                                               updates.toAbele(), indices.toAbele(), indexing.toAbele(),
                                               combine ? Combiner::call : nullptr, &combiner);
    abele::compat::addWork(steps, abele::compat::checkAfterCallback(work), context);
}

inline void scatter(poplar::Graph &graph, const poplar::Tensor &tensor, const poplar::Tensor &indices,
                    const poplar::Tensor &updates, std::size_t vectorDim,
                    const std::vector<unsigned> &windowDims, const std::vector<std::size_t> &droppedDims,
                    const std::vector<unsigned> &indexedDims, poplar::program::Sequence &steps,
                    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    scatter(graph, tensor, indices, updates, vectorDim, windowDims, droppedDims, indexedDims,
            UpdateComputationFunc(), steps, context, options);
}

} // namespace popops

#endif
