// Names for the storage beneath tensors.
#ifndef ABELE_POPLAR_VARIABLE_REF_HPP
#define ABELE_POPLAR_VARIABLE_REF_HPP

#include <poplar/Interval.hpp>

#include <functional>

namespace poplar {

struct VariableRef {
    std::size_t id;

    friend bool operator==(VariableRef a, VariableRef b) { return a.id == b.id; }
    friend bool operator!=(VariableRef a, VariableRef b) { return a.id != b.id; }
    friend bool operator<(VariableRef a, VariableRef b) { return a.id < b.id; }
};

struct VariableInterval {
    VariableRef var;
    Interval interval;

    friend bool operator==(const VariableInterval &a, const VariableInterval &b)
    {
        return a.var == b.var && a.interval == b.interval;
    }
    friend bool operator<(const VariableInterval &a, const VariableInterval &b)
    {
        return a.var != b.var ? a.var < b.var : a.interval < b.interval;
    }
};

} // namespace poplar

namespace std {

template <> struct hash<poplar::VariableRef> {
    size_t operator()(poplar::VariableRef variable) const noexcept { return variable.id; }
};

} // namespace std

#endif
