// Handles for compute sets, vertices and their fields, and functions.
#ifndef ABELE_POPLAR_GRAPH_ELEMENTS_HPP
#define ABELE_POPLAR_GRAPH_ELEMENTS_HPP

#include <poplar/StringRef.hpp>
#include <poplar/detail/ownership.hpp>

#include <string>

namespace poplar {

class Graph;

namespace graph_parts {
class GraphHost;
class GraphVertices;
} // namespace graph_parts

namespace program {
class Call;
class Copy;
} // namespace program

class ComputeSet {
public:
    abele_compute_set *toAbele() const { return abele::compat::given(set_.get(), "ComputeSet"); }

    unsigned getId() const
    {
        return static_cast<unsigned>(abele::compat::checkCount(abele_compute_set_number(toAbele())));
    }

private:
    friend class graph_parts::GraphVertices;
    abele::compat::GraphPart<abele_compute_set> set_;
};

// A field of one vertex, or one row or element of such a field.
class FieldRef {
public:
    FieldRef operator[](std::size_t index) const
    {
        if (indexed_)
            throw index_error("field '" + name_ + "' can be given only one index");
        FieldRef entry = *this;
        entry.indexed_ = true;
        entry.index_ = index;
        return entry;
    }

    bool isIndexed() const { return indexed_; }
    std::size_t getIndex() const { return index_; }

private:
    friend class graph_parts::GraphVertices;
    friend class VertexRef;

    abele_vertex *vertex() const { return abele::compat::given(vertex_.get(), "VertexRef"); }

    abele::compat::GraphPart<abele_vertex> vertex_;
    std::string name_;
    bool indexed_ = false;
    std::size_t index_ = 0;
};

class VertexRef {
public:
    abele_vertex *toAbele() const { return abele::compat::given(vertex_.get(), "VertexRef"); }

    FieldRef operator[](StringRef name) const
    {
        FieldRef field;
        field.vertex_ = vertex_;
        field.name_ = std::move(name);
        return field;
    }

private:
    friend class graph_parts::GraphVertices;
    abele::compat::GraphPart<abele_vertex> vertex_;
};

// A program that is compiled once, however often it is called.
class Function {
private:
    friend class Graph;
    friend class program::Call;
    friend class program::Copy;
    abele::compat::ProgramReference body_;
};

// A function's code, which an IPU would keep off its tiles until program::Copy loads it.
class FunctionBuffer {
private:
    friend class Graph;
    friend class program::Copy;
    abele::compat::ProgramReference body_;
};

class HostFunction {
public:
    const abele_host_function *toAbele() const
    {
        return abele::compat::given(function_.get(), "HostFunction");
    }

private:
    friend class graph_parts::GraphHost;
    abele::compat::GraphPart<const abele_host_function> function_;
};

} // namespace poplar

#endif
