// What a performance estimator can ask about a vertex. The objects last only for the estimator's call.
#ifndef ABELE_POPLAR_VERTEX_INTROSPECTOR_HPP
#define ABELE_POPLAR_VERTEX_INTROSPECTOR_HPP

#include <poplar/Target.hpp>
#include <poplar/detail/arguments.hpp>
#include <poplar/detail/check.hpp>

#include <memory>
#include <string>
#include <vector>

namespace poplar {

class FieldData {
public:
    // The rows of a field of rows, the length of a vector or of one row, or 1.
    std::size_t size() const
    {
        return abele::compat::checkCount(isRow_ ? abele_vertex_row_size(vertex_, name_.c_str(), row_)
                                                : abele_vertex_size(vertex_, name_.c_str()));
    }

    FieldData operator[](std::size_t row) const
    {
        FieldData entry = *this;
        entry.isRow_ = true;
        entry.row_ = row;
        return entry;
    }

    std::size_t getSizeAtIndex(std::size_t row) const { return (*this)[row].size(); }

    template <class T> std::vector<T> getInitialValues(const Target &) const
    {
        const std::size_t count = abele::compat::checkCount(abele_vertex_size(vertex_, name_.c_str()));
        const std::unique_ptr<T[]> values(new T[count]); // a vector<bool> has no array to fill
        abele::compat::check(
            abele_vertex_get(vertex_, name_.c_str(), abele::compat::typeOf<T>(), values.get()));
        return std::vector<T>(values.get(), values.get() + count);
    }

    template <class T> T getInitialValue(const Target &target) const
    {
        return getInitialValues<T>(target).at(row_);
    }

private:
    friend class VertexIntrospector;
    FieldData(const abele_vertex *vertex, std::string name) : vertex_(vertex), name_(std::move(name)) {}

    const abele_vertex *vertex_;
    std::string name_;
    bool isRow_ = false;
    std::size_t row_ = 0;
};

class VertexIntrospector {
public:
    explicit VertexIntrospector(const abele_vertex *vertex) : vertex_(vertex) {}

    FieldData getFieldInfo(const std::string &name) const { return {vertex_, name}; }

private:
    const abele_vertex *vertex_;
};

} // namespace poplar

#endif
