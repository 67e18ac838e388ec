// Element-wise operators. Each gives a new tensor, or has a form that writes its first operand (InPlace) or
// another tensor (WithOutput).
#ifndef ABELE_POPOPS_ELEMENT_WISE_HPP
#define ABELE_POPOPS_ELEMENT_WISE_HPP

#include <poplar/Graph.hpp>
#include <popops/detail/expressions.hpp>
#include <poputil/DebugInfo.hpp>
#include <poputil/detail/operators.hpp>

#define ABELE_TAIL                                                                                           \
    poplar::program::Sequence &steps, const poplar::DebugContext &context = {},                              \
                                                                 const poplar::OptionFlags &options = {}

namespace popops {

// ---- Expressions ----

inline poplar::Tensor map(poplar::Graph &graph, const expr::Expr &expr,
                          const std::vector<poplar::Tensor> &tensors, ABELE_TAIL)
{
    return abele::compat::MapCall(expr, tensors, options).map(graph, steps, context).front();
}

inline void mapWithOutput(poplar::Graph &graph, const expr::Expr &expr,
                          const std::vector<poplar::Tensor> &tensors, const poplar::Tensor &out, ABELE_TAIL)
{
    abele::compat::MapCall(expr, tensors, options).assign(graph, {out}, true, steps, context);
}

inline void mapInPlace(poplar::Graph &graph, const expr::Expr &expr,
                       const std::vector<poplar::Tensor> &tensors, ABELE_TAIL)
{
    mapWithOutput(graph, expr, tensors, abele::compat::Expressions(tensors).tensor(1), steps, context,
                  options);
}

// ---- Several expressions ----

inline std::vector<poplar::Tensor> map(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                                       const std::vector<poplar::Tensor> &tensors, ABELE_TAIL)
{
    return abele::compat::MapCall(exprs, tensors, options).map(graph, steps, context);
}

// Each expression sees what the earlier ones wrote.
inline void mapWithOutput(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                          const std::vector<poplar::Tensor> &tensors, const std::vector<poplar::Tensor> &outs,
                          ABELE_TAIL)
{
    abele::compat::MapCall(exprs, tensors, options).assign(graph, outs, true, steps, context);
}

// Each expression is written to the tensor in the same place, after all have been computed.
inline void mapInPlace(poplar::Graph &graph, const std::vector<expr::Any> &exprs,
                       const std::vector<poplar::Tensor> &tensors, ABELE_TAIL)
{
    std::vector<poplar::Tensor> outs = tensors;
    outs.resize(std::min(exprs.size(), tensors.size()));
    abele::compat::MapCall(exprs, tensors, options).assign(graph, outs, false, steps, context);
}

// ---- One operation ----

inline poplar::Tensor map(poplar::Graph &graph, expr::UnaryOpType operation, const poplar::Tensor &a,
                          ABELE_TAIL)
{
    return map(graph, expr::UnaryOp(operation, expr::_1), {a}, steps, context, options);
}

inline void mapInPlace(poplar::Graph &graph, expr::UnaryOpType operation, const poplar::Tensor &a, ABELE_TAIL)
{
    mapInPlace(graph, expr::UnaryOp(operation, expr::_1), {a}, steps, context, options);
}

inline void mapWithOutput(poplar::Graph &graph, expr::UnaryOpType operation, const poplar::Tensor &a,
                          const poplar::Tensor &out, ABELE_TAIL)
{
    mapWithOutput(graph, expr::UnaryOp(operation, expr::_1), {a}, out, steps, context, options);
}

inline poplar::Tensor map(poplar::Graph &graph, expr::BinaryOpType operation, const poplar::Tensor &a,
                          const poplar::Tensor &b, ABELE_TAIL)
{
    return map(graph, expr::BinaryOp(operation, expr::_1, expr::_2), {a, b}, steps, context, options);
}

inline void mapInPlace(poplar::Graph &graph, expr::BinaryOpType operation, const poplar::Tensor &a,
                       const poplar::Tensor &b, ABELE_TAIL)
{
    mapInPlace(graph, expr::BinaryOp(operation, expr::_1, expr::_2), {a, b}, steps, context, options);
}

inline void mapWithOutput(poplar::Graph &graph, expr::BinaryOpType operation, const poplar::Tensor &a,
                          const poplar::Tensor &b, const poplar::Tensor &out, ABELE_TAIL)
{
    mapWithOutput(graph, expr::BinaryOp(operation, expr::_1, expr::_2), {a, b}, out, steps, context, options);
}

inline poplar::Tensor map(poplar::Graph &graph, expr::TernaryOpType operation, const poplar::Tensor &a,
                          const poplar::Tensor &b, const poplar::Tensor &c, ABELE_TAIL)
{
    return map(graph, expr::TernaryOp(operation, expr::_1, expr::_2, expr::_3), {a, b, c}, steps, context,
               options);
}

inline void mapInPlace(poplar::Graph &graph, expr::TernaryOpType operation, const poplar::Tensor &a,
                       const poplar::Tensor &b, const poplar::Tensor &c, ABELE_TAIL)
{
    mapInPlace(graph, expr::TernaryOp(operation, expr::_1, expr::_2, expr::_3), {a, b, c}, steps, context,
               options);
}

inline void mapWithOutput(poplar::Graph &graph, expr::TernaryOpType operation, const poplar::Tensor &a,
                          const poplar::Tensor &b, const poplar::Tensor &c, const poplar::Tensor &out,
                          ABELE_TAIL)
{
    mapWithOutput(graph, expr::TernaryOp(operation, expr::_1, expr::_2, expr::_3), {a, b, c}, out, steps,
                  context, options);
}

// ---- Operations by name ----

// Whether PopLibs lets a number of type T meet a tensor of `type`.
template <class T> void checkTypes(poplar::Type type, T)
{
    if (std::is_floating_point<T>::value ? type != poplar::FLOAT && type != poplar::HALF
                                         : type.toAbele() != abele::compat::typeOf<T>())
        throw std::runtime_error("a number of type " + poplar::Type(abele::compat::typeOf<T>()).toString() +
                                 " does not go with a tensor of " + type.toString());
}

#define ABELE_IF_NUMBER template <class T, abele::compat::IfNumber<T> = 0>

#define ABELE_UNARY(name, OPERATION)                                                                         \
    inline poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &a, ABELE_TAIL)                    \
    {                                                                                                        \
        return map(graph, expr::UnaryOpType::OPERATION, a, steps, context, options);                         \
    }                                                                                                        \
    inline void name##InPlace(poplar::Graph &graph, const poplar::Tensor &a, ABELE_TAIL)                     \
    {                                                                                                        \
        mapInPlace(graph, expr::UnaryOpType::OPERATION, a, steps, context, options);                         \
    }                                                                                                        \
    inline void name##WithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &out,   \
                                 ABELE_TAIL)                                                                 \
    {                                                                                                        \
        mapWithOutput(graph, expr::UnaryOpType::OPERATION, a, out, steps, context, options);                 \
    }

#define ABELE_BINARY(name, Node)                                                                             \
    inline poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,       \
                               ABELE_TAIL)                                                                   \
    {                                                                                                        \
        return map(graph, expr::Node(expr::_1, expr::_2), {a, b}, steps, context, options);                  \
    }                                                                                                        \
    ABELE_IF_NUMBER poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &a, T b, ABELE_TAIL)      \
    {                                                                                                        \
        return abele::compat::mapWithNumber(graph, expr::Node(expr::_1, expr::Const(b)), a, steps, context,  \
                                            options);                                                        \
    }                                                                                                        \
    ABELE_IF_NUMBER poplar::Tensor name(poplar::Graph &graph, T a, const poplar::Tensor &b, ABELE_TAIL)      \
    {                                                                                                        \
        return abele::compat::mapWithNumber(graph, expr::Node(expr::Const(a), expr::_1), b, steps, context,  \
                                            options);                                                        \
    }                                                                                                        \
    inline void name##WithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,     \
                                 const poplar::Tensor &out, ABELE_TAIL)                                      \
    {                                                                                                        \
        mapWithOutput(graph, expr::Node(expr::_1, expr::_2), {a, b}, out, steps, context, options);          \
    }                                                                                                        \
    ABELE_IF_NUMBER void name##WithOutput(poplar::Graph &, const poplar::Tensor &a, T b,                     \
                                          const poplar::Tensor &out, ABELE_TAIL)                             \
    {                                                                                                        \
        abele::compat::assignWithNumber(expr::Node(expr::_1, expr::Const(b)), a, out, steps, context,        \
                                        options);                                                            \
    }                                                                                                        \
    ABELE_IF_NUMBER void name##WithOutput(poplar::Graph &, T a, const poplar::Tensor &b,                     \
                                          const poplar::Tensor &out, ABELE_TAIL)                             \
    {                                                                                                        \
        abele::compat::assignWithNumber(expr::Node(expr::Const(a), expr::_1), b, out, steps, context,        \
                                        options);                                                            \
    }                                                                                                        \
    inline void name##InPlace(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,        \
                              ABELE_TAIL)                                                                    \
    {                                                                                                        \
        name##WithOutput(graph, a, b, a, steps, context, options);                                           \
    }                                                                                                        \
    ABELE_IF_NUMBER void name##InPlace(poplar::Graph &graph, const poplar::Tensor &a, T b, ABELE_TAIL)       \
    {                                                                                                        \
        name##WithOutput(graph, a, b, a, steps, context, options);                                           \
    }

#define ABELE_TERNARY(name, OPERATION)                                                                       \
    inline poplar::Tensor name(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,       \
                               const poplar::Tensor &c, ABELE_TAIL)                                          \
    {                                                                                                        \
        return map(graph, expr::TernaryOpType::OPERATION, a, b, c, steps, context, options);                 \
    }                                                                                                        \
    inline void name##InPlace(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,        \
                              const poplar::Tensor &c, ABELE_TAIL)                                           \
    {                                                                                                        \
        mapInPlace(graph, expr::TernaryOpType::OPERATION, a, b, c, steps, context, options);                 \
    }                                                                                                        \
    inline void name##WithOutput(poplar::Graph &graph, const poplar::Tensor &a, const poplar::Tensor &b,     \
                                 const poplar::Tensor &c, const poplar::Tensor &out, ABELE_TAIL)             \
    {                                                                                                        \
        mapWithOutput(graph, expr::TernaryOpType::OPERATION, a, b, c, out, steps, context, options);         \
    }

ABELE_UNARY(abs, ABSOLUTE)
ABELE_UNARY(asin, ASIN)
ABELE_UNARY(bitwiseNot, BITWISE_NOT)
ABELE_UNARY(cbrt, CBRT)
ABELE_UNARY(ceil, CEIL)
ABELE_UNARY(cos, COS)
ABELE_UNARY(countLeadingZeros, COUNT_LEADING_ZEROS)
ABELE_UNARY(erf, ERF)
ABELE_UNARY(exp, EXPONENT)
ABELE_UNARY(expm1, EXPONENT_MINUS_ONE)
ABELE_UNARY(exp2, EXPONENT2)
ABELE_UNARY(floor, FLOOR)
ABELE_UNARY(geluErf, GELU_ERF)
ABELE_UNARY(inv, INVERSE)
ABELE_UNARY(isFinite, IS_FINITE)
ABELE_UNARY(log, LOGARITHM)
ABELE_UNARY(log1p, LOGARITHM_ONE_PLUS)
ABELE_UNARY(logicalNot, LOGICAL_NOT)
ABELE_UNARY(neg, NEGATE)
ABELE_UNARY(nearbyint, NEARBY_INT)
ABELE_UNARY(popcount, POPCOUNT)
ABELE_UNARY(signum, SIGNUM)
ABELE_UNARY(sin, SIN)
ABELE_UNARY(tan, TAN)
ABELE_UNARY(tanh, TANH)
ABELE_UNARY(round, ROUND)
ABELE_UNARY(sqrt, SQRT)
ABELE_UNARY(square, SQUARE)
ABELE_UNARY(sigmoid, SIGMOID)
ABELE_UNARY(rsqrt, RSQRT)

ABELE_BINARY(add, Add)
ABELE_BINARY(atan2, Atan2)
ABELE_BINARY(bitwiseAnd, BitwiseAnd)
ABELE_BINARY(bitwiseOr, BitwiseOr)
ABELE_BINARY(bitwiseXor, BitwiseXor)
ABELE_BINARY(bitwiseXnor, BitwiseXnor)
ABELE_BINARY(div, Divide)
ABELE_BINARY(eq, Equal)
ABELE_BINARY(gteq, Gte)
ABELE_BINARY(gt, Gt)
ABELE_BINARY(invStdDevToVariance, InvStdDevToVariance)
ABELE_BINARY(lteq, Lte)
ABELE_BINARY(logicalAnd, And)
ABELE_BINARY(logicalOr, Or)
ABELE_BINARY(lt, Lt)
ABELE_BINARY(max, Max)
ABELE_BINARY(min, Min)
ABELE_BINARY(mul, Mul)
ABELE_BINARY(neq, NotEqual)
ABELE_BINARY(pow, Pow)
ABELE_BINARY(rem, Rem)
ABELE_BINARY(shiftLeft, Shl)
ABELE_BINARY(shiftRight, Shr)
ABELE_BINARY(shiftRightSignExtend, ShrSE)
ABELE_BINARY(sub, Sub)
ABELE_BINARY(varianceToInvStdDev, VarianceToInvStdDev)

ABELE_TERNARY(select, SELECT)
ABELE_TERNARY(clamp, CLAMP)

#undef ABELE_UNARY
#undef ABELE_BINARY
#undef ABELE_TERNARY
#undef ABELE_IF_NUMBER
#undef ABELE_TAIL

// ---- Variances, computed as floats and given in any type. A number is first rounded to the type of `a`.
// ----

inline poplar::Tensor varianceToInvStdDev(poplar::Graph &graph, const poplar::Tensor &a,
                                          const poplar::Tensor &epsilon, poplar::program::Sequence &steps,
                                          poplar::Type type = poplar::HALF,
                                          const poplar::DebugContext &context = {})
{
    using namespace expr;
    return map(graph, Cast(VarianceToInvStdDev(Cast(_1, poplar::FLOAT), Cast(_2, poplar::FLOAT)), type),
               {a, epsilon.numElements() == 1 ? epsilon.reshape({}) : epsilon}, steps, context);
}

inline poplar::Tensor varianceToInvStdDev(poplar::Graph &graph, const poplar::Tensor &a, float epsilon,
                                          poplar::program::Sequence &steps, poplar::Type type = poplar::HALF,
                                          const poplar::DebugContext &context = {})
{
    using namespace expr;
    return map(graph,
               Cast(VarianceToInvStdDev(Cast(_1, poplar::FLOAT),
                                        Cast(Cast(Const(epsilon), a.elementType()), poplar::FLOAT)),
                    type),
               {a}, steps, context);
}

inline poplar::Tensor invStdDevToVariance(poplar::Graph &graph, const poplar::Tensor &a,
                                          const poplar::Tensor &epsilon, poplar::program::Sequence &steps,
                                          poplar::Type type = poplar::FLOAT,
                                          const poplar::DebugContext &context = {})
{
    using namespace expr;
    return map(graph, Cast(InvStdDevToVariance(Cast(_1, poplar::FLOAT), Cast(_2, poplar::FLOAT)), type),
               {a, epsilon.numElements() == 1 ? epsilon.reshape({}) : epsilon}, steps, context);
}

inline poplar::Tensor invStdDevToVariance(poplar::Graph &graph, const poplar::Tensor &a, float epsilon,
                                          poplar::program::Sequence &steps, poplar::Type type = poplar::FLOAT,
                                          const poplar::DebugContext &context = {})
{
    using namespace expr;
    return map(graph,
               Cast(InvStdDevToVariance(Cast(_1, poplar::FLOAT),
                                        Cast(Cast(Const(epsilon), a.elementType()), poplar::FLOAT)),
                    type),
               {a}, steps, context);
}

} // namespace popops

#endif
