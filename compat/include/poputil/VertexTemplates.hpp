// Spelling the name of a vertex template's instance.
#ifndef ABELE_POPUTIL_VERTEX_TEMPLATES_HPP
#define ABELE_POPUTIL_VERTEX_TEMPLATES_HPP

#include <poplar/Type.hpp>

#include <initializer_list>
#include <locale>
#include <sstream>
#include <string>

namespace poputil {

// templateVertex("Scale", FLOAT, true) is "Scale<float,true>".
template <class... Arguments>
std::string templateVertex(const std::string &name, const Arguments &...arguments)
{
    std::ostringstream out;
    out.imbue(std::locale::classic());
    out << std::boolalpha << name;
    char before = '<';
    (void)std::initializer_list<char>{(out << before << arguments, before = ',')...};
    if (before != '<')
        out << '>';
    return out.str();
}

} // namespace poputil

#endif
