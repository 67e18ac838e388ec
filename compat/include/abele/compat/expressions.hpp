// popops' expressions as the C API's.
#ifndef ABELE_COMPAT_EXPRESSIONS_HPP
#define ABELE_COMPAT_EXPRESSIONS_HPP

#include <poplar/Graph.hpp>
#include <popops/Expr.hpp>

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

} // namespace compat
} // namespace abele

#endif
