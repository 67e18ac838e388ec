// How the IPU model divides a convolution or a product among tiles, and what that costs. See
// abele/poplin_plan.h.
#ifndef ABELE_POPLIN_PLAN_REPORT_HPP
#define ABELE_POPLIN_PLAN_REPORT_HPP

#include <abele/poplin_plan.h>
#include <poplar/Graph.hpp>
#include <poplin/ConvParams.hpp>
#include <poplin/PlanningCache.hpp>
#include <poplin/detail/linear.hpp>

#include <istream>
#include <limits>
#include <ostream>

namespace abele {
namespace compat {

inline void describePlan(std::ostream &out, const poplar::Graph &graph, const abele_poplin_params &params,
                         const abele_poplin_options &options)
{
    out << takeText(checkOperator(abele_poplin_plan_describe(graph.toAbele(), &params, &options)));
}

} // namespace compat
} // namespace abele

namespace poplin {

// Cycles of the slowest tile, and temporary bytes of the fullest.
struct PlanCosts {
    std::size_t cycles;
    std::size_t memory;
    constexpr static std::size_t unknown = std::numeric_limits<std::size_t>::max();
};

namespace internal {

// The model's plans have an exchange, compute and a reduction, which also converts and accumulates. The other
// phases cost nothing.
struct DetailedPlanCosts {
    std::size_t parallelSplit = 1, serialSplit = 1;
    PlanCosts broadcast = {}, rearrangement = {}, dynamicSlice = {}, transform = {}, exchange = {},
              tileLevelTransform = {}, inputsCast = {}, compute = {}, reduction = {}, dynamicUpdate = {},
              addInPlace = {}, outputCast = {}, total = {};

    template <class Visit> void apply(Visit visit, bool includeTotal = true, bool serialSplitOnly = false)
    {
        each(*this, visit, includeTotal, serialSplitOnly);
    }

    template <class Visit>
    void apply(Visit visit, bool includeTotal = true, bool serialSplitOnly = false) const
    {
        each(*this, visit, includeTotal, serialSplitOnly);
    }

private:
    template <class Self, class Visit>
    static void each(Self &c, Visit &visit, bool withTotal, bool onlyRounds)
    {
        for (auto *phase : {&c.broadcast, &c.rearrangement, &c.dynamicSlice, &c.transform, &c.exchange,
                            &c.tileLevelTransform, &c.inputsCast, &c.compute, &c.reduction, &c.dynamicUpdate,
                            &c.addInPlace, &c.outputCast, &c.total}) {
            const bool isOnce = phase == &c.broadcast || phase == &c.rearrangement ||
                                phase == &c.addInPlace || phase == &c.outputCast;
            if (phase == &c.total ? withTotal : !(isOnce && onlyRounds))
                visit(*phase);
        }
    }
};

inline std::ostream &operator<<(std::ostream &out, const DetailedPlanCosts &costs)
{
    out << costs.parallelSplit << ' ' << costs.serialSplit << '\n';
    costs.apply([&](const PlanCosts &phase) { out << phase.cycles << ' ' << phase.memory << '\n'; });
    return out;
}

inline std::istream &operator>>(std::istream &in, DetailedPlanCosts &costs)
{
    in >> costs.parallelSplit >> costs.serialSplit;
    costs.apply([&](PlanCosts &phase) { in >> phase.cycles >> phase.memory; });
    return in;
}

inline DetailedPlanCosts reportDetailedPlanEstimatedCosts(const poplar::Graph &graph,
                                                          const ConvParams &params,
                                                          const poplar::OptionFlags &options = {},
                                                          PlanningCache * = nullptr)
{
    const abele_poplin_params sizes = abele::compat::paramsOf(params);
    const abele_poplin_options read = abele::compat::convolutionOptions(options);
    abele_poplin_plan plan = abele_poplin_plan();
    plan.struct_size = sizeof plan;
    abele::compat::checkOperator(abele_poplin_plan_find(graph.toAbele(), &sizes, &read, &plan));
    DetailedPlanCosts costs;
    costs.parallelSplit = plan.tiles;
    costs.serialSplit = plan.rounds;
    costs.exchange = {plan.exchange.cycles, plan.exchange.bytes};
    costs.compute = {plan.compute.cycles, plan.compute.bytes};
    costs.reduction = {plan.reduction.cycles, plan.reduction.bytes};
    costs.total = {plan.total.cycles, plan.total.bytes};
    return costs;
}

} // namespace internal

inline PlanCosts reportPlanEstimatedCosts(const poplar::Graph &graph, const ConvParams &params,
                                          const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    return internal::reportDetailedPlanEstimatedCosts(graph, params, options).total;
}

inline void reportPlanInfo(std::ostream &out, const poplar::Graph &graph, const ConvParams &params,
                           const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    abele::compat::describePlan(out, graph, abele::compat::paramsOf(params),
                                abele::compat::convolutionOptions(options));
}

inline void reportWeightUpdatePlanInfo(std::ostream &out, const poplar::Graph &graph,
                                       const ConvParams &forward, const poplar::OptionFlags &options = {},
                                       PlanningCache * = nullptr)
{
    abele_poplin_params update = abele::compat::paramsOf(forward);
    abele::compat::checkOperator(abele_poplin_params_to_weight_update(&update));
    abele::compat::describePlan(out, graph, update, abele::compat::convolutionOptions(options));
}

inline void matMulGroupedReportPlan(std::ostream &out, const poplar::Graph &graph,
                                    const poplar::Type &inputType, const poplar::Type &outputType,
                                    const std::vector<std::size_t> &aShape,
                                    const std::vector<std::size_t> &bShape,
                                    const poplar::OptionFlags &options = {}, PlanningCache * = nullptr)
{
    const abele_poplin_product product = abele::compat::productOf(inputType, outputType, aShape, bShape);
    abele_poplin_params params;
    abele::compat::checkOperator(abele_poplin_product_params(&product, &params));
    abele::compat::describePlan(out, graph, params, abele::compat::matMulOptions(options));
}

inline void matMulReportPlan(std::ostream &out, const poplar::Graph &graph, const poplar::Type &inputType,
                             const poplar::Type &outputType, const std::vector<std::size_t> &aShape,
                             const std::vector<std::size_t> &bShape, const poplar::OptionFlags &options = {},
                             PlanningCache * = nullptr)
{
    matMulGroupedReportPlan(out, graph, inputType, outputType, aShape, bShape, options);
}

} // namespace poplin

#endif
