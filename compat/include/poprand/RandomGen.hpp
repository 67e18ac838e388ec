// Random tensors. They depend on the seed and the shape alone, and not, as on an IPU, on the tile mapping.
#ifndef ABELE_POPRAND_RANDOM_GEN_HPP
#define ABELE_POPRAND_RANDOM_GEN_HPP

#include <poplar/Graph.hpp>
#include <poputil/detail/operators.hpp>

#include <cmath>

namespace abele {
namespace compat {

inline poplar::Tensor draw(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                           const poplar::Tensor &reference, const poplar::Type &type,
                           const abele_distribution &distribution, poplar::program::Sequence &steps,
                           const poplar::DebugContext &context)
{
    const abele_seed given = {seed ? seed->toAbele() : nullptr, modifier};
    return abele::compat::resultOf(abele_poprand_random(graph.toAbele(), context.toAbele(), type.toAbele(),
                                                        reference.toAbele(), distribution,
                                                        seed ? &given : nullptr, steps.abeleSteps()));
}

} // namespace compat
} // namespace abele

namespace poprand {

inline poplar::Tensor uniform(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                              const poplar::Tensor &reference, const poplar::Type &type, double low,
                              double high, poplar::program::Sequence &steps,
                              const poplar::DebugContext &context = {})
{
    return abele::compat::draw(graph, seed, modifier, reference, type, {ABELE_UNIFORM, low, high, 0, 0, 0, 0},
                               steps, context);
}

// The distribution is the same in any base.
inline poplar::Tensor logUniform(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                                 const poplar::Tensor &reference, const poplar::Type &type, double low,
                                 double high, poplar::program::Sequence &steps, double /* base */ = M_E,
                                 const poplar::DebugContext &context = {})
{
    return abele::compat::draw(graph, seed, modifier, reference, type,
                               {ABELE_LOG_UNIFORM, low, high, 0, 0, 0, 0}, steps, context);
}

inline poplar::Tensor normal(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                             const poplar::Tensor &reference, const poplar::Type &type, double mean,
                             double deviation, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context = {})
{
    return abele::compat::draw(graph, seed, modifier, reference, type,
                               {ABELE_NORMAL, 0, 0, mean, deviation, 0, 0}, steps, context);
}

inline poplar::Tensor truncatedNormal(poplar::Graph &graph, const poplar::Tensor *seed,
                                      std::uint32_t modifier, const poplar::Tensor &reference,
                                      const poplar::Type &type, double mean, double deviation, double limit,
                                      poplar::program::Sequence &steps,
                                      const poplar::DebugContext &context = {})
{
    return abele::compat::draw(graph, seed, modifier, reference, type,
                               {ABELE_TRUNCATED_NORMAL, 0, 0, mean, deviation, limit, 0}, steps, context);
}

inline poplar::Tensor bernoulli(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                                const poplar::Tensor &reference, const poplar::Type &type, double probability,
                                poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return abele::compat::draw(graph, seed, modifier, reference, type,
                               {ABELE_BERNOULLI, 0, 0, 0, 0, 0, probability}, steps, context);
}

inline poplar::Tensor shapedDropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                                    const poplar::Tensor &input, const poplar::Tensor &reference,
                                    double keepProbability, double scale, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context = {})
{
    const abele_seed given = {seed ? seed->toAbele() : nullptr, modifier};
    return abele::compat::resultOf(abele_poprand_dropout(graph.toAbele(), context.toAbele(), input.toAbele(),
                                                         reference.toAbele(), keepProbability, scale,
                                                         seed ? &given : nullptr, steps.abeleSteps()));
}

inline poplar::Tensor dropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                              const poplar::Tensor &input, const poplar::Tensor &reference,
                              double keepProbability, double scale, poplar::program::Sequence &steps,
                              const poplar::DebugContext &context = {})
{
    if (input.shape() != reference.shape())
        throw poputil::poplibs_error("dropout of " + input.shapeToString() + " like " +
                                     reference.shapeToString() +
                                     ": the shapes must be equal; shapedDropout broadcasts them");
    return shapedDropout(graph, seed, modifier, input, reference, keepProbability, scale, steps, context);
}

inline poplar::Tensor dropout(poplar::Graph &graph, const poplar::Tensor *seed, std::uint32_t modifier,
                              const poplar::Tensor &input, const poplar::Tensor &reference,
                              double keepProbability, double scale, bool outputClonesReference,
                              poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    return dropout(graph, seed, modifier, input, outputClonesReference ? reference : input, keepProbability,
                   scale, steps, context);
}

inline void setSeed(poplar::Graph &graph, const poplar::Tensor &seed, std::uint32_t modifier,
                    poplar::program::Sequence &steps, const poplar::DebugContext &context = {})
{
    abele::compat::addWork(steps, abele_poprand_set_seed(graph.toAbele(), {seed.toAbele(), modifier}),
                           context);
}

} // namespace poprand

#endif
