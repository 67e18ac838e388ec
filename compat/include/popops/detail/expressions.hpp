// popops' expressions as the C API's.
#ifndef ABELE_POPOPS_DETAIL_EXPRESSIONS_HPP
#define ABELE_POPOPS_DETAIL_EXPRESSIONS_HPP

#include <abele/popops.h>
#include <poplar/Graph.hpp>
#include <poplar/detail/options.hpp>
#include <popops/Expr.hpp>
#include <poputil/detail/operators.hpp>

namespace abele {
namespace compat {

// Owns the nodes that it makes. The tensors and the expressions must outlive it.
class Expressions {
public:
    explicit Expressions(const std::vector<poplar::Tensor> &tensors) : tensors_(tensors) {}

    const abele_expr *of(const popops::expr::Expr &root)
    {
        std::vector<const popops::expr::Expr *> pending;
        const abele_expr *result = nodeFor(root, pending);
        while (!pending.empty()) {
            const popops::expr::Expr &expr = *pending.back();
            pending.pop_back();
            abele_expr &node = nodes_[&expr];
            node.operation = expr.operation_;
            node.type = expr.type_.toAbele();
            if (node.operation == ABELE_OP_NUMBER)
                node.number = {expr.storedType_.toAbele(), 1, &expr.bits_};
            if (node.operation == ABELE_OP_TENSOR)
                node.tensor = tensor(expr.bits_).toAbele();
            for (std::size_t i = 0; i < expr.arguments_.size(); ++i)
                node.arguments[i] = nodeFor(*expr.arguments_[i], pending);
        }
        return result;
    }

    std::vector<const abele_expr *> of(const std::vector<popops::expr::Any> &exprs)
    {
        std::vector<const abele_expr *> nodes;
        nodes.reserve(exprs.size());
        for (const popops::expr::Expr &expr : exprs)
            nodes.push_back(of(expr));
        return nodes;
    }

    // Counting from 1, as placeholders do.
    const poplar::Tensor &tensor(std::size_t number) const
    {
        if (number == 0 || number > tensors_.size())
            throw poputil::poplibs_error("map: there is no tensor for the placeholder _" +
                                         std::to_string(number) + " among the " +
                                         std::to_string(tensors_.size()) + " that were given");
        return tensors_[number - 1];
    }

private:
    // A new node is left to be filled in, so that depth takes no stack.
    const abele_expr *nodeFor(const popops::expr::Expr &expr,
                              std::vector<const popops::expr::Expr *> &pending)
    {
        const auto entry = nodes_.insert({&expr, abele_expr()});
        if (entry.second)
            pending.push_back(&expr);
        return &entry.first->second;
    }

    const std::vector<poplar::Tensor> &tensors_;
    std::map<const popops::expr::Expr *, abele_expr> nodes_;
};

inline Options mapOptions(const poplar::OptionFlags &flags)
{
    return Options("map", flags,
                   {option::boolean("enableExpressionOptimizations"),
                    option::boolean("enableGenerateCodelet"), option::boolean("forceGenerateCodelet"),
                    option::real("scalarMultiplyFloatToHalfTolerance"),
                    option::boolean("enableVectorBroadcastOptimisations")});
}

// One call of popops::map or of its relatives. The tensors and the expressions must outlive it.
class MapCall {
public:
    template <class Exprs>
    MapCall(const Exprs &exprs, const std::vector<poplar::Tensor> &tensors, const poplar::OptionFlags &flags)
        : options_(mapOptions(flags)), nodes_(tensors), roots_({nodes_.of(exprs)})
    {
        for (const poplar::Tensor &tensor : tensors)
            if (tensor.valid())
                tensors_.push_back(tensor.toAbele());
    }

    std::vector<poplar::Tensor> map(poplar::Graph &graph, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context) const
    {
        const abele_popops_map call = toAbele();
        std::vector<const abele_tensor *> results(roots_.size());
        checkOperator(abele_popops_map_all(graph.toAbele(), context.toAbele(), &call, results.data(),
                                           steps.abeleSteps()));
        std::vector<poplar::Tensor> outs(results.size());
        std::transform(results.begin(), results.end(), outs.begin(), poplar::Tensor::fromAbele);
        return outs;
    }

    void assign(poplar::Graph &graph, const std::vector<poplar::Tensor> &outs, bool inTurn,
                poplar::program::Sequence &steps, const poplar::DebugContext &context) const
    {
        if (outs.size() != roots_.size())
            throw poputil::poplibs_error("map: " + std::to_string(roots_.size()) +
                                         " expressions need as many outputs, but have " +
                                         std::to_string(outs.size()));
        std::vector<const abele_tensor *> to;
        to.reserve(outs.size());
        for (const poplar::Tensor &out : outs)
            to.push_back(checkOperator(out.toAbele()));
        const abele_popops_map call = toAbele();
        addWork(steps, abele_popops_assign_all(graph.toAbele(), context.toAbele(), &call, to.data(), inTurn),
                context);
    }

private:
    abele_popops_map toAbele() const
    {
        const std::size_t leastGenerated = !options_.boolean("enableGenerateCodelet", true) ? SIZE_MAX
                                           : options_.boolean("forceGenerateCodelet")       ? 0
                                                                                            : 2;
        return {roots_.size(),
                roots_.data(),
                tensors_.size(),
                tensors_.data(),
                options_.boolean("enableExpressionOptimizations", true),
                leastGenerated,
                options_.real("scalarMultiplyFloatToHalfTolerance")};
    }

    Options options_;
    Expressions nodes_;
    std::vector<const abele_expr *> roots_;
    std::vector<const abele_tensor *> tensors_;
};

// An operation by name on a tensor and a number. PopLibs makes a tensor of the number, so nothing is
// simplified, and refuses one of another type.
inline poplar::Tensor mapWithNumber(poplar::Graph &graph, const popops::expr::Expr &expr,
                                    const poplar::Tensor &tensor, poplar::program::Sequence &steps,
                                    const poplar::DebugContext &context, const poplar::OptionFlags &flags)
{
    mapOptions(flags);
    return resultOf(
        abele_op_map(graph.toAbele(), context.toAbele(), Expressions({tensor}).of(expr), steps.abeleSteps()));
}

inline void assignWithNumber(const popops::expr::Expr &expr, const poplar::Tensor &tensor,
                             const poplar::Tensor &out, poplar::program::Sequence &steps,
                             const poplar::DebugContext &context, const poplar::OptionFlags &flags)
{
    mapOptions(flags);
    const poplar::Tensor to = out.numElements() == tensor.numElements() ? out.reshape(tensor.shape()) : out;
    addWork(steps, abele_op_assign(to.toAbele(), Expressions({tensor}).of(expr)), context);
}

} // namespace compat
} // namespace abele

#endif
