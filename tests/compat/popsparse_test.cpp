// popsparse: that each argument reaches its place. tests/ops checks the arithmetic.
#include "harness.hpp"

#include <popsparse/Embedding.hpp>
#include <popsparse/MatMul.hpp>
#include <popsparse/SparsePartitioner.hpp>
#include <popsparse/codelets.hpp>

namespace {

namespace dynamic = popsparse::dynamic;
namespace static_ = popsparse::static_;

// 0 2 3
// 5 0 0
popsparse::CSRMatrix<float> twoByThree()
{
    return popsparse::CSRMatrix<float>(2, 3, {3, 2, 5}, {2, 1, 0}, {0, 2, 3});
}

struct Sparse : Bench {
    void set(const Tensor &tensor, const Floats &values)
    {
        graph.setInitialValue(tensor, ArrayRef<float>(values));
    }

    void set(const dynamic::SparseTensor &tensor, const dynamic::SparsityDataImpl<float> &data)
    {
        const std::vector<unsigned short> pattern(data.metaInfo.begin(), data.metaInfo.end());
        graph.setInitialValue(tensor.getMetaInfoTensor(), ArrayRef<unsigned short>(pattern));
        set(tensor.getNzValuesTensor(), data.nzValues);
    }

    Floats after(const Tensor &tensor) { return valuesAfter<float>(steps, tensor); }

    Sequence steps;
};

} // namespace

TEST(sparseLayersHaveThreePassesAndRows)
{
    Sparse t;
    const auto params = dynamic::FullyConnectedParams::createWithNumNonZeroValues({}, 3, 2, 1, 3, 2);
    const dynamic::Partitioner<float> partitioner(params, FLOAT, t.graph.getTarget(), {});
    auto data = partitioner.createSparsityDataImpl(twoByThree());
    const auto weights =
        dynamic::createFullyConnectedWeights(t.graph, FLOAT, params, "weights", {{"doGradWPass", "true"}});
    t.set(weights, data);
    const Tensor input = dynamic::createFullyConnectedInput(t.graph, FLOAT, params);
    t.set(input, {1, 2, 3, 4, 5, 6});
    const Tensor gradient = t.counting({2, 2}, "gradient", FLOAT);
    CHECK(t.after(dynamic::fullyConnectedFwd(t.graph, weights, input, params, t.steps)) ==
          Floats{13, 5, 28, 20});
    CHECK(t.after(dynamic::fullyConnectedGradA(t.graph, weights, gradient, params, t.steps)) ==
          Floats{5, 0, 0, 15, 4, 6});
    data.nzValues = t.after(dynamic::fullyConnectedSparseGradW(t.graph, weights.getMetaInfoTensor(), gradient,
                                                               input, params, t.steps));
    const auto byColumns = partitioner.sparsityDataImplToCSCMatrix(data);
    CHECK(byColumns.nzValues == Floats{13, 10, 12} && byColumns.rowIndices == Shape{1, 0, 0});

    const Tensor indices = dynamic::createIndicesTensor(t.graph, params, 2);
    t.graph.setInitialValue(indices, ArrayRef<unsigned>{1, 0});
    dynamic::embeddingUpdateAdd(t.graph, weights, input, indices, gradient[1][0], t.steps, params);
    CHECK(t.after(dynamic::embeddingSlice(t.graph, weights, indices, t.steps, params)) ==
          Floats{7, 0, 0, 0, 12, 15});

    const auto wider = dynamic::FullyConnectedParams::createWithNzRatio({}, 0.5, 2, 1, 4, 2);
    CHECK(params != wider && params.getNumNonZeroValues() == 3);
    CHECK_THROWS(poputil::poplibs_error, "another shape",
                 dynamic::embeddingSlice(t.graph, weights, indices, t.steps, wider));
    CHECK_THROWS(invalid_option, "doGradPass",
                 dynamic::createFullyConnectedInput(t.graph, FLOAT, params, {}, {{"doGradPass", "true"}}));

    // 4 MB of floats, in 0.6 of four tiles of 624 KB.
    const auto large = dynamic::FullyConnectedParams::createWithNzRatio({}, 0.1, 2, 1, 1000, 1000);
    CHECK(dynamic::fullyConnectedDenseGradWSerialSplits(t.graph, FLOAT, large) ==
          std::make_tuple(1U, 1U, 4U));
}

TEST(sparseProductsTakeEitherFactorTransposed)
{
    Sparse t;
    const auto params = dynamic::MatMulParams::createWithNzRatio({}, 0.5, 1, 2, 3, 1);
    const auto lhs = dynamic::createSparseDenseMatMulLHS(t.graph, FLOAT, params);
    t.set(lhs, dynamic::Partitioner<float>(params, FLOAT, t.graph.getTarget(), {})
                   .createSparsityDataImpl(twoByThree()));
    const Tensor three = dynamic::createSparseDenseMatMulRHS(t.graph, FLOAT, params),
                 two = t.zeros({1, 1, 2}, "two", FLOAT);
    t.set(three, {1, 10, 100});
    t.set(two, {1, 10});
    CHECK(t.after(dynamic::sparseDenseMatMul(t.graph, lhs, three, t.steps)) == Floats{320, 5});
    CHECK(t.after(dynamic::sparseDenseMatMul(t.graph, lhs, two, t.steps, true, true)) == Floats{50, 2, 3});

    const auto right = static_::MatMulParams::createForDenseSparse(1, 1, 2, 3);
    const static_::Partitioner<float> partitioner(right, FLOAT, t.graph.getTarget(), {});
    const auto rhs = static_::createDenseSparseMatMulRHS(t.graph, FLOAT, right, twoByThree());
    t.set(rhs.getNzValuesTensor(), partitioner.createSparsityDataImpl(twoByThree()).nzValues);
    CHECK(t.after(static_::denseSparseMatMul(t.graph, two, rhs, t.steps)) == Floats{50, 2, 3});
    CHECK(t.after(static_::denseSparseMatMul(t.graph, three, rhs, t.steps, true, true)) == Floats{320, 5});
    CHECK(partitioner.sparsityDataImplToCOOMatrix(t.after(rhs.getNzValuesTensor())).nzValues ==
          Floats{2, 3, 5});
    CHECK_THROWS(poputil::poplibs_error, "createForSparseDense",
                 static_::sparseDenseMatMul(t.graph, rhs, three, t.steps));
    CHECK_THROWS(
        poputil::poplibs_error, "another pattern",
        partitioner.createSparsityDataImpl(popsparse::COOMatrix<float>(Floats{1}, Shape{0}, Shape{0})));
}
