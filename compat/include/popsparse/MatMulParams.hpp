// The sizes of a product with a sparse factor.
#ifndef ABELE_POPSPARSE_MAT_MUL_PARAMS_HPP
#define ABELE_POPSPARSE_MAT_MUL_PARAMS_HPP

#include <abele/popsparse.h>
#include <popsparse/SparsityParams.hpp>
#include <poputil/exceptions.hpp>

namespace popsparse {
namespace dynamic {

// Sparse {groups, m, k} times dense {groups, k, n}.
class MatMulParams {
public:
    static MatMulParams createWithNzRatio(const SparsityParams &sparsity, double nzRatio, std::size_t groups,
                                          std::size_t m, std::size_t k, std::size_t n)
    {
        MatMulParams params;
        params.key_ = Key(sparsity, nzRatio, groups, m, k, n);
        params.getNumNonZeroValues(); // checks the ratio
        return params;
    }

    static MatMulParams createWithNumNonZeroValues(const SparsityParams &sparsity, std::size_t count,
                                                   std::size_t groups, std::size_t m, std::size_t k,
                                                   std::size_t n)
    {
        const double ratio = abele_popsparse_ratio(count, groups * m * k);
        abele::compat::checkOperator(ratio >= 0);
        return createWithNzRatio(sparsity, ratio, groups, m, k, n);
    }

    const SparsityParams &getSparsityParams() const { return std::get<0>(key_); }
    double getNzRatio() const { return std::get<1>(key_); }
    std::size_t getNumGroups() const { return std::get<2>(key_); }
    std::size_t getM() const { return std::get<3>(key_); }
    std::size_t getK() const { return std::get<4>(key_); }
    std::size_t getN() const { return std::get<5>(key_); }

    std::size_t getNumNonZeroValues() const
    {
        return abele::compat::checkOperatorCount(
            abele_popsparse_count(getNzRatio(), getNumGroups() * getM() * getK()));
    }

    using Key = std::tuple<SparsityParams, double, std::size_t, std::size_t, std::size_t, std::size_t>;
    const Key &abeleKey() const { return key_; }
    ABELE_ORDERED_BY_KEY(MatMulParams)

private:
    Key key_;
};

inline std::ostream &operator<<(std::ostream &out, const MatMulParams &params)
{
    return out << "{sparsity: " << params.getSparsityParams() << ", ratio: " << params.getNzRatio()
               << ", groups: " << params.getNumGroups() << ", m: " << params.getM()
               << ", k: " << params.getK() << ", n: " << params.getN() << "}";
}

} // namespace dynamic

namespace static_ {

// Sparse {groups, m, k} times dense {groups, k, n}, or if transposed dense {groups, n, k} times sparse
// {groups, k, m}.
class MatMulParams {
public:
    static MatMulParams createForSparseDense(std::size_t groups, std::size_t m, std::size_t k, std::size_t n)
    {
        MatMulParams params;
        params.key_ = Key(groups, m, k, n, false);
        return params;
    }

    static MatMulParams createForDenseSparse(std::size_t groups, std::size_t n, std::size_t k, std::size_t m)
    {
        MatMulParams params;
        params.key_ = Key(groups, m, k, n, true);
        return params;
    }

    std::size_t getNumGroups() const { return std::get<0>(key_); }
    std::size_t getM() const { return std::get<1>(key_); }
    std::size_t getK() const { return std::get<2>(key_); }
    std::size_t getN() const { return std::get<3>(key_); }
    bool isTransposed() const { return std::get<4>(key_); }

    using Key = std::tuple<std::size_t, std::size_t, std::size_t, std::size_t, bool>;
    const Key &abeleKey() const { return key_; }
    ABELE_ORDERED_BY_KEY(MatMulParams)

private:
    Key key_;
};

inline std::ostream &operator<<(std::ostream &out, const MatMulParams &params)
{
    return out << (params.isTransposed() ? "{dense * sparse" : "{sparse * dense")
               << ", groups: " << params.getNumGroups() << ", m: " << params.getM()
               << ", k: " << params.getK() << ", n: " << params.getN() << "}";
}

} // namespace static_
} // namespace popsparse

#endif
