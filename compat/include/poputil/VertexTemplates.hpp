// Spelling the name of a vertex template's instance.
#ifndef ABELE_POPUTIL_VERTEX_TEMPLATES_HPP
#define ABELE_POPUTIL_VERTEX_TEMPLATES_HPP

#include <poplar/Type.hpp>

#include <initializer_list>
#include <locale>
#include <sstream>
#include <string>
#include <type_traits>

namespace abele {
namespace compat {

template <class T,
          class = typename std::enable_if<!std::is_class<T>::value && !std::is_same<T, bool>::value>::type>
auto spelled(const T &number, int) -> decltype(std::to_string(number))
{
    return std::to_string(number);
}

template <class T> std::string spelled(const T &value, long)
{
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out << std::boolalpha << value;
    return out.str();
}

} // namespace compat
} // namespace abele

namespace poputil {

// Programs specialise this for their own types. Characters and plain enumerators are spelled as numbers.
template <class T> struct VertexTemplateToString {
    static std::string to_string(const T &value) { return abele::compat::spelled(value, 0); }
};

// templateVertex("Scale", FLOAT, true) is "Scale<float,true>".
template <class... Arguments>
std::string templateVertex(const std::string &name, const Arguments &...arguments)
{
    const std::initializer_list<std::string> words = {
        VertexTemplateToString<Arguments>::to_string(arguments)...};
    std::string list;
    for (const std::string &word : words)
        list += (list.empty() ? '<' : ',') + word;
    return list.empty() ? name : name + list + '>';
}

// The arguments and the closing bracket, from the opening one if they are the `first`.
template <class... Arguments> std::string templateVertexParams(bool first, const Arguments &...arguments)
{
    const std::string list = templateVertex("", arguments...);
    return first ? list : list.empty() ? ">" : ',' + list.substr(1);
}

} // namespace poputil

#endif
