// Expressions for popops::map. They are immutable values that share their subexpressions.
#ifndef ABELE_POPOPS_EXPR_HPP
#define ABELE_POPOPS_EXPR_HPP

#include <abele/ops/elementwise.h>
#include <poplar/Tensor.hpp>
#include <poplar/TypeTraits.hpp>
#include <popops/ExprOp.hpp>
#include <popops/ExprOpUtils.hpp>
#include <poputil/exceptions.hpp>

namespace abele {
namespace compat {

class Expressions;

inline abele_operation operationOf(abele_operation operation)
{
    return operation;
}

#define ABELE_OPERATION(NAME, OPERATION) ABELE_OP_##OPERATION,

inline abele_operation operationOf(popops::expr::UnaryOpType operation)
{
    static const std::vector<abele_operation> all = {ABELE_EACH_UNARY_OPERATION(ABELE_OPERATION)};
    return all.at(static_cast<std::size_t>(operation));
}

inline abele_operation operationOf(popops::expr::BinaryOpType operation)
{
    static const std::vector<abele_operation> all = {ABELE_EACH_BINARY_OPERATION(ABELE_OPERATION)};
    return all.at(static_cast<std::size_t>(operation));
}

inline abele_operation operationOf(popops::expr::TernaryOpType operation)
{
    static const std::vector<abele_operation> all = {ABELE_EACH_TERNARY_OPERATION(ABELE_OPERATION)};
    return all.at(static_cast<std::size_t>(operation));
}

#undef ABELE_OPERATION

} // namespace compat
} // namespace abele

namespace popops {
namespace expr {

class Expr {
public:
    // Takes over the arguments of each node that is about to die, so that depth takes no stack.
    virtual ~Expr()
    {
        while (!arguments_.empty()) {
            const std::shared_ptr<const Expr> last = std::move(arguments_.back());
            arguments_.pop_back();
            if (last.use_count() == 1)
                arguments_.insert(arguments_.end(), last->arguments_.begin(), last->arguments_.end());
        }
    }
    virtual std::unique_ptr<Expr> clone() const = 0;

    // An identifier that tells expressions apart, with the types of the tensors for their placeholders.
    inline std::string name(const std::vector<poplar::Tensor> &tensors) const;
    inline void print(std::ostream &out, unsigned indent = 0, bool prettyPrint = true) const;

    bool deepEquals(const Expr &other) const
    {
        bool same = operation_ == other.operation_ && type_ == other.type_ &&
                    storedType_ == other.storedType_ && bits_ == other.bits_;
        for (std::size_t i = 0; same && this != &other && i < arguments_.size(); ++i)
            same = arguments_[i]->deepEquals(*other.arguments_[i]);
        return same;
    }

    template <class T> bool isA() const { return getAs<T>() != nullptr; }
    template <class T> T *getAs() { return dynamic_cast<T *>(this); }
    template <class T> const T *getAs() const { return dynamic_cast<const T *>(this); }

protected:
    template <class Operation>
    Expr(Operation operation, std::initializer_list<const Expr *> arguments)
        : operation_(abele::compat::operationOf(operation)), enumerator_(static_cast<int>(operation))
    {
        for (const Expr *argument : arguments) {
            arguments_.push_back(argument->clone());
            depth_ = std::max(depth_, argument->depth_ + 1);
        }
        if (depth_ > ABELE_MAX_EXPR_DEPTH)
            throw poputil::poplibs_error("an expression is nested more than " +
                                         std::to_string(ABELE_MAX_EXPR_DEPTH) + " deep; split it in two");
    }
    Expr(const Expr &) = default;
    Expr &operator=(const Expr &) = default;

    inline std::string operationName() const;
    inline std::string argumentNames(const std::vector<poplar::Tensor> &tensors) const;

    friend class abele::compat::Expressions;
    abele_operation operation_;
    int enumerator_; // the same in its class's own enumeration
    std::vector<std::shared_ptr<const Expr>> arguments_;
    unsigned depth_ = 1;
    poplar::Type type_, storedType_; // as abele_expr's type, and the type of a number's bits
    std::uint64_t bits_ = 0;         // a number, or the index of a placeholder
};

template <class Node> class ExprType : public Expr {
public:
    std::unique_ptr<Expr> clone() const override
    {
        return std::unique_ptr<Expr>(new Node(static_cast<const Node &>(*this)));
    }

protected:
    using Expr::Expr;
};

// Holds any expression.
class Any {
public:
    Any(const Expr &expr) : expr_(expr.clone()) {}
    Any(const Any &other) : expr_(other.expr_->clone()) {}
    Any(Any &&) = default;

    Any &operator=(Any other) noexcept
    {
        expr_ = std::move(other.expr_);
        return *this;
    }

    operator Expr &() { return *expr_; }
    operator const Expr &() const { return *expr_; }
    std::string name(const std::vector<poplar::Tensor> &tensors) const { return expr_->name(tensors); }

private:
    std::unique_ptr<Expr> expr_;
};

class Const : public ExprType<Const> {
public:
    template <class T, abele::compat::IfNumber<T> = 0> Const(T value) : ExprType(ABELE_OP_NUMBER, {})
    {
        storedType_ = poplar::Type(abele::compat::typeOf<T>());
        type_ = storedType_.toAbele() == ABELE_DOUBLE ? poplar::FLOAT : storedType_;
        std::memcpy(&bits_, &value, sizeof value);
    }

    Const(poplar::TypeTraits traits, poplar::Type type, const char *data) : ExprType(ABELE_OP_NUMBER, {})
    {
        type_ = type;
        storedType_ =
            !type.isFloatingPoint() && traits.isIntegral && traits.size == abele_type_size(type.toAbele())
                ? poplar::Type(type.toAbele())
                : poplar::Type(traits.toAbele());
        abele::compat::checkOperator(
            abele_type_convert(storedType_.toAbele(), &bits_, storedType_.toAbele(), data, 1));
    }

    const poplar::Type &getType() const { return type_; }

    // The number as it was given, and what it was given as.
    char *getData() const { return reinterpret_cast<char *>(const_cast<std::uint64_t *>(&bits_)); }
    poplar::TypeTraits getTypeTraits() const
    {
        const abele_type type = storedType_.toAbele();
        const std::size_t size = abele_type_size(type);
        const bool isFloat = storedType_.isFloatingPoint();
        return {size, size, !isFloat, isFloat,
                type != ABELE_BOOL && type != abele::compat::integerType(size, false)};
    }

    std::uint64_t getDataForUnsignedIntegral() const
    {
        if (getTypeTraits().isSigned)
            throw poputil::poplibs_error("the number " + printValue() + " is a " + type_.toString() +
                                         ", and no unsigned integer");
        return bits_;
    }

    // A float is spelled as a literal of C++.
    std::string printValue() const
    {
        std::ostringstream out;
        out.imbue(std::locale::classic());
        if (storedType_.isFloatingPoint())
            out << std::setprecision(9) << static_cast<float>(getDataAsDouble());
        else if (storedType_ == poplar::LONGLONG)
            out << static_cast<std::int64_t>(bits_);
        else if (getTypeTraits().isSigned)
            out << static_cast<std::int64_t>(getDataAsDouble());
        else
            out << bits_;
        return out.str() + (type_ != poplar::FLOAT                     ? ""
                            : out.str().find('.') == std::string::npos ? ".f"
                                                                       : "f");
    }

    double getDataAsDouble() const
    {
        double value = 0;
        abele::compat::checkOperator(
            abele_type_convert(ABELE_DOUBLE, &value, storedType_.toAbele(), &bits_, 1));
        return value;
    }
};

class ConstHalf : public Const {
public:
    ConstHalf(float value) : Const(value) { type_ = poplar::HALF; }
};

inline ConstHalf operator""_half(long double value)
{
    return ConstHalf(static_cast<float>(value));
}

// Stands for one of the tensors that the expression is mapped over, counting from 1.
class PlaceHolder : public ExprType<PlaceHolder> {
public:
    PlaceHolder(unsigned index) : ExprType(ABELE_OP_TENSOR, {}) { bits_ = index; }
    unsigned getIndex() const { return static_cast<unsigned>(bits_); }
};

const PlaceHolder _1(1), _2(2), _3(3), _4(4), _5(5), _6(6), _7(7), _8(8), _9(9), _10(10), _11(11), _12(12),
    _13(13), _14(14), _15(15), _16(16), _17(17), _18(18), _19(19), _20(20);

class Cast : public ExprType<Cast> {
public:
    Cast(const Expr &a, poplar::Type type) : ExprType(ABELE_OP_CAST, {&a}) { type_ = type; }
    const Expr &getLHS() const { return *arguments_[0]; }
    const poplar::Type &getRHSType() const { return type_; }
};

class UnaryOp : public ExprType<UnaryOp> {
public:
    UnaryOp(UnaryOpType operation, const Expr &a) : ExprType(operation, {&a}) {}
    UnaryOpType getOpType() const { return static_cast<UnaryOpType>(enumerator_); }
    std::string exprName(const std::vector<poplar::Tensor> &tensors) const { return argumentNames(tensors); }
    const Expr &getArg() const { return *arguments_[0]; }
};

class BinaryOp : public ExprType<BinaryOp> {
public:
    BinaryOp(BinaryOpType operation, const Expr &a, const Expr &b) : ExprType(operation, {&a, &b}) {}
    BinaryOpType getOpType() const { return static_cast<BinaryOpType>(enumerator_); }
    std::string exprName(const std::vector<poplar::Tensor> &tensors) const { return argumentNames(tensors); }
    const Expr &getLHS() const { return *arguments_[0]; }
    const Expr &getRHS() const { return *arguments_[1]; }
};

class TernaryOp : public ExprType<TernaryOp> {
public:
    TernaryOp(TernaryOpType operation, const Expr &a, const Expr &b, const Expr &c)
        : ExprType(operation, {&a, &b, &c})
    {
    }
    TernaryOpType getOpType() const { return static_cast<TernaryOpType>(enumerator_); }
    std::string exprName(const std::vector<poplar::Tensor> &tensors) const { return argumentNames(tensors); }
    const Expr &getArg0() const { return *arguments_[0]; }
    const Expr &getArg1() const { return *arguments_[1]; }
    const Expr &getArg2() const { return *arguments_[2]; }
};

inline std::string Expr::operationName() const
{
    using ostream_ext::operator<<;
    std::ostringstream out;
    if (arguments_.size() == 1)
        out << static_cast<UnaryOpType>(enumerator_);
    else if (arguments_.size() == 2)
        out << static_cast<BinaryOpType>(enumerator_);
    else
        out << static_cast<TernaryOpType>(enumerator_);
    return out.str();
}

inline std::string Expr::argumentNames(const std::vector<poplar::Tensor> &tensors) const
{
    std::string names;
    for (const auto &argument : arguments_)
        names += (names.empty() ? "" : "_") + argument->name(tensors);
    return names;
}

inline std::string Expr::name(const std::vector<poplar::Tensor> &tensors) const
{
    const auto shortName = [](poplar::Type type) -> std::string {
        return type == poplar::UNSIGNED_INT     ? "uint"
               : type == poplar::UNSIGNED_SHORT ? "ushort"
                                                : type.toString().str();
    };
    std::string text = isA<Const>()         ? getAs<Const>()->printValue()
                       : isA<PlaceHolder>() ? shortName(tensors.at(bits_ - 1).elementType()) + '_' +
                                                  std::to_string(bits_) + '_'
                       : isA<Cast>() ? "Cast_" + argumentNames(tensors) + '_' + shortName(type_)
                                     : operationName() + "u_" + argumentNames(tensors) + "_d";
    for (const char *pair : {".z", "-m", "+p", " _"})
        std::replace(text.begin(), text.end(), pair[0], pair[1]);
    return text;
}

inline void Expr::print(std::ostream &out, unsigned indent, bool prettyPrint) const
{
    out << std::string(prettyPrint ? indent : 0, ' ');
    if (isA<Const>()) {
        out << "Const(" << getAs<Const>()->printValue();
    } else if (isA<PlaceHolder>()) {
        out << "PlaceHolder(" << bits_;
    } else if (isA<Cast>()) {
        out << "Cast(" << type_ << ',';
    } else {
        const std::string words = operationName();
        for (std::size_t i = 0; i < words.size(); ++i)
            if (words[i] != '_')
                out << (i == 0 || words[i - 1] == '_' ? words[i]
                                                      : std::tolower(words[i], std::locale::classic()));
        out << '(';
    }
    for (const auto &argument : arguments_) {
        out << (&argument == arguments_.data() ? "" : ",") << (prettyPrint ? "\n" : "");
        argument->print(out, indent + 2, prettyPrint);
    }
    out << ')';
}

inline bool deepEquals(const Expr &a, const Expr &b)
{
    return a.deepEquals(b);
}

inline std::ostream &operator<<(std::ostream &out, const Expr &expr)
{
    expr.print(out);
    return out;
}

#define ABELE_UNARY(Name, OPERATION)                                                                         \
    struct Name : UnaryOp {                                                                                  \
        Name(const Expr &a) : UnaryOp(UnaryOpType::OPERATION, a) {}                                          \
    };
#define ABELE_BINARY(Name, OPERATION)                                                                        \
    struct Name : BinaryOp {                                                                                 \
        Name(const Expr &a, const Expr &b) : BinaryOp(BinaryOpType::OPERATION, a, b) {}                      \
    };
#define ABELE_PREFIX(Name, symbol)                                                                           \
    inline Name operator symbol(const Expr &a)                                                               \
    {                                                                                                        \
        return Name(a);                                                                                      \
    }
#define ABELE_INFIX(Name, symbol)                                                                            \
    inline Name operator symbol(const Expr &a, const Expr &b)                                                \
    {                                                                                                        \
        return Name(a, b);                                                                                   \
    }                                                                                                        \
    template <class T, abele::compat::IfNumber<T> = 0> Name operator symbol(const Expr &a, const T &b)       \
    {                                                                                                        \
        return Name(a, Const(b));                                                                            \
    }                                                                                                        \
    template <class T, abele::compat::IfNumber<T> = 0> Name operator symbol(const T &a, const Expr &b)       \
    {                                                                                                        \
        return Name(Const(a), b);                                                                            \
    }

ABELE_UNARY(Abs, ABSOLUTE)
ABELE_UNARY(Asin, ASIN)
ABELE_UNARY(BitwiseNot, BITWISE_NOT)
ABELE_UNARY(Cbrt, CBRT)
ABELE_UNARY(Ceil, CEIL)
ABELE_UNARY(Cos, COS)
ABELE_UNARY(Erf, ERF)
ABELE_UNARY(Exp, EXPONENT)
ABELE_UNARY(Expm1, EXPONENT_MINUS_ONE)
ABELE_UNARY(Exp2, EXPONENT2)
ABELE_UNARY(Floor, FLOOR)
ABELE_UNARY(GeluErf, GELU_ERF)
ABELE_UNARY(Inv, INVERSE)
ABELE_UNARY(IsFinite, IS_FINITE)
ABELE_UNARY(IsInf, IS_INF)
ABELE_UNARY(IsNaN, IS_NAN)
ABELE_UNARY(Log, LOGARITHM)
ABELE_UNARY(Log1p, LOGARITHM_ONE_PLUS)
ABELE_UNARY(Not, LOGICAL_NOT)
ABELE_UNARY(Neg, NEGATE)
ABELE_UNARY(NearbyInt, NEARBY_INT)
ABELE_UNARY(Signum, SIGNUM)
ABELE_UNARY(Sin, SIN)
ABELE_UNARY(Tan, TAN)
ABELE_UNARY(Tanh, TANH)
ABELE_UNARY(Round, ROUND)
ABELE_UNARY(Sqrt, SQRT)
ABELE_UNARY(Square, SQUARE)
ABELE_UNARY(Sigmoid, SIGMOID)
ABELE_UNARY(Rsqrt, RSQRT)
ABELE_UNARY(Trunc, TRUNC)

ABELE_BINARY(Add, ADD)
ABELE_BINARY(Atan2, ATAN2)
ABELE_BINARY(BitwiseAnd, BITWISE_AND)
ABELE_BINARY(BitwiseOr, BITWISE_OR)
ABELE_BINARY(BitwiseXor, BITWISE_XOR)
ABELE_BINARY(BitwiseXnor, BITWISE_XNOR)
ABELE_BINARY(Divide, DIVIDE)
ABELE_BINARY(Equal, EQUAL)
ABELE_BINARY(Gte, GREATER_THAN_EQUAL)
ABELE_BINARY(Gt, GREATER_THAN)
ABELE_BINARY(InvStdDevToVariance, INV_STD_DEV_TO_VARIANCE)
ABELE_BINARY(Lte, LESS_THAN_EQUAL)
ABELE_BINARY(And, LOGICAL_AND)
ABELE_BINARY(Or, LOGICAL_OR)
ABELE_BINARY(Lt, LESS_THAN)
ABELE_BINARY(Max, MAXIMUM)
ABELE_BINARY(Min, MINIMUM)
ABELE_BINARY(Mul, MULTIPLY)
ABELE_BINARY(NotEqual, NOT_EQUAL)
ABELE_BINARY(Pow, POWER)
ABELE_BINARY(Rem, REMAINDER)
ABELE_BINARY(Shl, SHIFT_LEFT)
ABELE_BINARY(Shr, SHIFT_RIGHT)
ABELE_BINARY(ShrSE, SHIFT_RIGHT_SIGN_EXTEND)
ABELE_BINARY(Sub, SUBTRACT)
ABELE_BINARY(VarianceToInvStdDev, VARIANCE_TO_INV_STD_DEV)

ABELE_PREFIX(BitwiseNot, ~)
ABELE_PREFIX(Not, !)
ABELE_PREFIX(Neg, -)
ABELE_INFIX(Add, +)
ABELE_INFIX(Sub, -)
ABELE_INFIX(Mul, *)
ABELE_INFIX(Divide, /)
ABELE_INFIX(Rem, %)
ABELE_INFIX(BitwiseAnd, &)
ABELE_INFIX(BitwiseOr, |)
ABELE_INFIX(BitwiseXor, ^)
ABELE_INFIX(Shl, <<)
ABELE_INFIX(Shr, >>)
ABELE_INFIX(And, &&)
ABELE_INFIX(Or, ||)
ABELE_INFIX(Equal, ==)
ABELE_INFIX(NotEqual, !=)
ABELE_INFIX(Lt, <)
ABELE_INFIX(Lte, <=)
ABELE_INFIX(Gt, >)
ABELE_INFIX(Gte, >=)

#undef ABELE_UNARY
#undef ABELE_BINARY
#undef ABELE_PREFIX
#undef ABELE_INFIX

// `a` where the condition is true, and `b` elsewhere.
struct Select : TernaryOp {
    Select(const Expr &a, const Expr &b, const Expr &condition)
        : TernaryOp(TernaryOpType::SELECT, a, b, condition)
    {
    }
};

struct Clamp : TernaryOp {
    Clamp(const Expr &a, const Expr &low, const Expr &high) : TernaryOp(TernaryOpType::CLAMP, a, low, high) {}
};

} // namespace expr
} // namespace popops

#endif
