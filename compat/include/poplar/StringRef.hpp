// Text that is passed or returned. It owns a copy, so it never dangles and does all that a string does.
#ifndef ABELE_POPLAR_STRING_REF_HPP
#define ABELE_POPLAR_STRING_REF_HPP

#include <abele/compat/standard.hpp>

namespace poplar {

class StringRef : public std::string {
public:
    StringRef() = default;
    StringRef(const char *text) : std::string(text) {}
    StringRef(const char *text, std::size_t count) : std::string(text, count) {}
    StringRef(const std::string &text) : std::string(text) {}

    // A string_view, a path, or a program's own class of names.
    template <class Text, abele::compat::If<std::is_class<Text>::value &&
                                            std::is_constructible<std::string, const Text &>::value> = 0>
    StringRef(const Text &text) : std::string(text)
    {
    }

    using iterator = const char *;
    using const_iterator = const char *;
    const char *begin() const { return data(); }
    const char *end() const { return data() + size(); }

    std::string cloneAsString() const { return *this; }
    std::string str() const { return *this; }
};

} // namespace poplar

#endif
