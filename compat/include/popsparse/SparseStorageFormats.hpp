// Sparse matrices on the host. A count of rows or columns that is 0 is not stated.
#ifndef ABELE_POPSPARSE_SPARSE_STORAGE_FORMATS_HPP
#define ABELE_POPSPARSE_SPARSE_STORAGE_FORMATS_HPP

#include <abele/compat/standard.hpp>

#include <array>

namespace popsparse {

struct Block {
    using Dimensions = std::array<std::size_t, 2>;

    Block(const Dimensions &block = {1, 1}) : blockDimensions(block) {}

    std::size_t getNumRowsInBlock() const { return blockDimensions[0]; }
    std::size_t getNumColumnsInBlock() const { return blockDimensions[1]; }
    std::size_t getBlockSize() const { return getNumRowsInBlock() * getNumColumnsInBlock(); }
    Dimensions getBlockDimensions() const { return blockDimensions; }

protected:
    Dimensions blockDimensions;
};

// What the three formats share. See abele_popsparse_format.
template <typename T> struct IndexedMatrix : Block {
    using Indices = std::vector<std::size_t>;

    std::size_t numRows = 0, numColumns = 0;
    std::vector<T> nzValues;
    Indices columnIndices, rowIndices;

    IndexedMatrix(const Dimensions &block = {1, 1}) : Block(block) {}

    IndexedMatrix(std::vector<T> values, Indices columns, Indices rows, const Dimensions &block = {1, 1})
        : IndexedMatrix(0, 0, std::move(values), std::move(columns), std::move(rows), block)
    {
    }

    IndexedMatrix(std::size_t rowCount, std::size_t columnCount, std::vector<T> values, Indices columns,
                  Indices rows, const Dimensions &block = {1, 1})
        : Block(block), numRows(rowCount), numColumns(columnCount), nzValues(std::move(values)),
          columnIndices(std::move(columns)), rowIndices(std::move(rows))
    {
    }
};

template <typename T> struct COOMatrix : IndexedMatrix<T> {
    using IndexedMatrix<T>::IndexedMatrix;

    COOMatrix() = default;

    COOMatrix(std::size_t numNZValues, const Block::Dimensions &block = {1, 1})
        : IndexedMatrix<T>(std::vector<T>(numNZValues), std::vector<std::size_t>(numNZValues),
                           std::vector<std::size_t>(numNZValues), block)
    {
    }
};

template <typename T> struct CSCMatrix : IndexedMatrix<T> {
    using IndexedMatrix<T>::IndexedMatrix;

    CSCMatrix() = default;

    CSCMatrix(std::size_t numNZValues, std::size_t columnCount, const Block::Dimensions &block = {1, 1})
        : IndexedMatrix<T>(std::vector<T>(numNZValues), std::vector<std::size_t>(columnCount + 1),
                           std::vector<std::size_t>(numNZValues), block)
    {
    }
};

template <typename T> struct CSRMatrix : IndexedMatrix<T> {
    using IndexedMatrix<T>::IndexedMatrix;

    CSRMatrix() = default;

    CSRMatrix(std::size_t numNZValues, std::size_t rowCount, const Block::Dimensions &block = {1, 1})
        : IndexedMatrix<T>(std::vector<T>(numNZValues), std::vector<std::size_t>(numNZValues),
                           std::vector<std::size_t>(rowCount + 1), block)
    {
    }
};

// Inherited constructors deduce nothing.
#if __cplusplus >= 201703L
#define ABELE_DEDUCE(Matrix)                                                                                 \
    template <typename T>                                                                                    \
    Matrix(std::vector<T>, std::vector<std::size_t>, std::vector<std::size_t>,                               \
           const Block::Dimensions & = {1, 1}) -> Matrix<T>;                                                 \
    template <typename T>                                                                                    \
    Matrix(std::size_t, std::size_t, std::vector<T>, std::vector<std::size_t>, std::vector<std::size_t>,     \
           const Block::Dimensions & = {1, 1}) -> Matrix<T>;
ABELE_DEDUCE(COOMatrix)
ABELE_DEDUCE(CSCMatrix)
ABELE_DEDUCE(CSRMatrix)
#undef ABELE_DEDUCE
#endif

} // namespace popsparse

#endif
