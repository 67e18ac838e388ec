// Scattering windows by index. See abele_op_scatter.
#ifndef ABELE_POPOPS_SCATTER_HPP
#define ABELE_POPOPS_SCATTER_HPP

#include <abele/compat/slicing.hpp>
#include <poplar/Graph.hpp>

#include <functional>

namespace abele {
namespace compat {

// PopLibs lets a scatter list window dimensions that its updates lack. It may also list all of theirs in
// order, and then only the last `kept` are the window's.
inline Dims dimsWithin(const poplar::Tensor &updates, const std::vector<unsigned> &dims, std::size_t kept)
{
    std::vector<std::size_t> within;
    for (std::size_t dim : dims)
        if (dim < updates.rank())
            within.push_back(dim);
    if (within.size() == updates.rank() && within.size() > kept &&
        std::is_sorted(within.begin(), within.end()))
        within.erase(within.begin(), within.end() - static_cast<std::ptrdiff_t>(kept));
    return within;
}

} // namespace compat
} // namespace abele

namespace popops {

inline void scatter(poplar::Graph &, const poplar::Tensor &tensor, const poplar::Tensor &indices,
                    const poplar::Tensor &updates, std::size_t vectorDim,
                    const std::vector<unsigned> &windowDims, const std::vector<std::size_t> &droppedDims,
                    const std::vector<unsigned> &indexedDims, poplar::program::Sequence &steps,
                    const poplar::DebugContext &context = {}, const poplar::OptionFlags &options = {})
{
    if (updates.numElements() == 0)
        return;
    const abele::compat::Indexing indexing(
        vectorDim, indexedDims, droppedDims,
        abele::compat::dimsWithin(updates, windowDims, tensor.rank() - droppedDims.size()),
        abele::compat::SliceOptions("scatter", options).unvalidatedRule());
    abele::compat::addWork(steps,
                           abele_op_scatter(tensor.toAbele(), updates.toAbele(), indices.toAbele(),
                                            indexing.toAbele(), ABELE_COMBINE_REPLACE),
                           context);
}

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

    if (updates.numElements() == 0)
        return;
    const abele::compat::Indexing indexing(
        vectorDim, indexedDims, droppedDims,
        abele::compat::dimsWithin(updates, windowDims, tensor.rank() - droppedDims.size()),
        abele::compat::SliceOptions("scatter", options).unvalidatedRule());
    abele_program *loop =
        abele_op_scatter_with(graph.toAbele(), context.toAbele(), tensor.toAbele(), updates.toAbele(),
                              indices.toAbele(), indexing.toAbele(), Combiner::call, &combiner);
    if (!loop && abele::compat::callbackException())
        abele::compat::throwError();
    abele::compat::addWork(steps, loop, context);
}

} // namespace popops

#endif
