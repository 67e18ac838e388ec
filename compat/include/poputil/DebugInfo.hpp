// Debug information for operators. Only its name is used: Abele writes no debug file for the arguments.
#ifndef ABELE_POPUTIL_DEBUG_INFO_HPP
#define ABELE_POPUTIL_DEBUG_INFO_HPP

#include <poplar/DebugContext.hpp>
#include <poplar/Graph.hpp>

namespace abele {
namespace compat {

template <class T> auto describe(const T &value, int, int) -> decltype(poplar::ProfileValue(value))
{
    return poplar::ProfileValue(value);
}

template <class T>
auto describe(const T &value, int, long)
    -> decltype(std::declval<std::ostream &>() << value, poplar::ProfileValue())
{
    std::ostringstream out;
    out << value;
    return out.str();
}

template <class T> poplar::ProfileValue describe(const T &, long, long)
{
    return {};
}

} // namespace compat
} // namespace abele

namespace poputil {

// The value itself, or else what it prints as, or else null. Programs specialise this for their own types.
template <class T> poplar::ProfileValue toProfileValue(const T &value)
{
    return abele::compat::describe(value, 0, 0);
}

template <class T> poplar::ProfileValue toProfileValue(const std::vector<T> &values)
{
    poplar::ProfileValue::Vector items;
    for (const auto &value : values)
        items.push_back(toProfileValue(value));
    return items;
}

struct ArgType {
    ArgType(std::string name, poplar::ProfileValue value) : n(std::move(name)), pv(std::move(value)) {}
    ArgType(const std::pair<std::string, const poplar::ProfileValue> &pair) : n(pair.first), pv(pair.second)
    {
    }

    std::string n;
    poplar::ProfileValue pv;
};

class OpDebugInfo : public poplar::DebugInfo {
public:
    OpDebugInfo(const poplar::DebugContext &context, const std::string & /* api */)
        : DebugInfo(context, "poplibs")
    {
    }

    void add(const std::string & /* name */, const std::vector<ArgType> &) {}
    void add(const std::string & /* name */, const poplar::ProfileValue &) {}
};

class PoplibsOpDebugInfo : public OpDebugInfo {
public:
    PoplibsOpDebugInfo(const poplar::DebugContext &context, const std::vector<ArgType> & = {},
                       const std::string &api = "")
        : OpDebugInfo(context, api)
    {
    }

    void addOutput(const poplar::Tensor &) {}
    void addOutputs(const std::vector<ArgType> &) {}
};

} // namespace poputil

// Names the arguments, so that they count as used, and evaluates none of them.
#define DI_ARGS(...)                                                                                         \
    (static_cast<void>(sizeof(std::forward_as_tuple(__VA_ARGS__))), std::vector<poputil::ArgType>())

#endif
