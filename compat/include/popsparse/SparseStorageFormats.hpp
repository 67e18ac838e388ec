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

// See ABELE_POPSPARSE_COO.
template <typename T> struct COOMatrix : Block {
    std::size_t numRows = 0, numColumns = 0;
    std::vector<T> nzValues;
    std::vector<std::size_t> columnIndices, rowIndices;

    COOMatrix(const Dimensions &block = {1, 1}) : Block(block) {}

    COOMatrix(std::size_t numNZValues, const Dimensions &block = {1, 1})
        : Block(block), nzValues(numNZValues), columnIndices(numNZValues), rowIndices(numNZValues)
    {
    }

    COOMatrix(std::vector<T> values, std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : COOMatrix(0, 0, std::move(values), std::move(columns), std::move(rows), block)
    {
    }

    COOMatrix(std::size_t rowCount, std::size_t columnCount, std::vector<T> values,
              std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : Block(block), numRows(rowCount), numColumns(columnCount), nzValues(std::move(values)),
          columnIndices(std::move(columns)), rowIndices(std::move(rows))
    {
    }
};

// See ABELE_POPSPARSE_CSC.
template <typename T> struct CSCMatrix : Block {
    std::size_t numRows = 0, numColumns = 0;
    std::vector<T> nzValues;
    std::vector<std::size_t> columnIndices, rowIndices;

    CSCMatrix(const Dimensions &block = {1, 1}) : Block(block) {}

    CSCMatrix(std::size_t numNZValues, std::size_t columnCount, const Dimensions &block = {1, 1})
        : Block(block), nzValues(numNZValues), columnIndices(columnCount + 1), rowIndices(numNZValues)
    {
    }

    CSCMatrix(std::vector<T> values, std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : CSCMatrix(0, 0, std::move(values), std::move(columns), std::move(rows), block)
    {
    }

    CSCMatrix(std::size_t rowCount, std::size_t columnCount, std::vector<T> values,
              std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : Block(block), numRows(rowCount), numColumns(columnCount), nzValues(std::move(values)),
          columnIndices(std::move(columns)), rowIndices(std::move(rows))
    {
    }
};

// See ABELE_POPSPARSE_CSR.
template <typename T> struct CSRMatrix : Block {
    std::size_t numRows = 0, numColumns = 0;
    std::vector<T> nzValues;
    std::vector<std::size_t> columnIndices, rowIndices;

    CSRMatrix(const Dimensions &block = {1, 1}) : Block(block) {}

    CSRMatrix(std::size_t numNZValues, std::size_t rowCount, const Dimensions &block = {1, 1})
        : Block(block), nzValues(numNZValues), columnIndices(numNZValues), rowIndices(rowCount + 1)
    {
    }

    CSRMatrix(std::vector<T> values, std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : CSRMatrix(0, 0, std::move(values), std::move(columns), std::move(rows), block)
    {
    }

    CSRMatrix(std::size_t rowCount, std::size_t columnCount, std::vector<T> values,
              std::vector<std::size_t> columns, std::vector<std::size_t> rows,
              const Dimensions &block = {1, 1})
        : Block(block), numRows(rowCount), numColumns(columnCount), nzValues(std::move(values)),
          columnIndices(std::move(columns)), rowIndices(std::move(rows))
    {
    }
};

} // namespace popsparse

#endif
