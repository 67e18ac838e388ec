// How a header declares the options of a call, and reads them as typed values.
#ifndef ABELE_POPLAR_DETAIL_OPTIONS_HPP
#define ABELE_POPLAR_DETAIL_OPTIONS_HPP

#include <poplar/OptionFlags.hpp>
#include <poplar/Type.hpp>

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace abele {
namespace compat {

using OptionTable = std::vector<abele_option_rule>;

// The rows of a table. Keys and choices must be string literals; choices are written "half|float".
namespace option {

inline abele_option_rule boolean(const char *key)
{
    return {key, ABELE_OPTION_BOOLEAN, nullptr, 0, 0};
}

inline abele_option_rule integer(const char *key, double least = -HUGE_VAL, double most = HUGE_VAL)
{
    return {key, ABELE_OPTION_INTEGER, nullptr, least, most};
}

inline abele_option_rule real(const char *key, double least = -HUGE_VAL, double most = HUGE_VAL)
{
    return {key, ABELE_OPTION_REAL, nullptr, least, most};
}

inline abele_option_rule choice(const char *key, const char *choices)
{
    return {key, ABELE_OPTION_CHOICE, choices, 0, 0};
}

inline abele_option_rule type(const char *key, const char *choices = "half|float")
{
    return {key, ABELE_OPTION_TYPE, choices, 0, 0};
}

inline abele_option_rule text(const char *key)
{
    return {key, ABELE_OPTION_TEXT, nullptr, 0, 0};
}

// A key, or a shell pattern of keys, that takes any value and has no effect.
inline abele_option_rule ignored(const char *key)
{
    return text(key);
}

} // namespace option

// Both tables' rows. Where both have a key, the first table's rule holds.
inline OptionTable joined(OptionTable first, const OptionTable &second)
{
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// The flags as the C API takes them. The result points into them.
inline std::vector<abele_option> listOf(const poplar::OptionFlags &flags)
{
    std::vector<abele_option> list;
    for (const auto &flag : flags)
        list.push_back({flag.first.c_str(), flag.second.c_str()});
    return list;
}

// Flags that have been checked against a table. Each getter gives `absent` for a key that was not set.
class Options {
public:
    // Throws invalid_option, which names `call`, for an unknown key or a bad value.
    Options(const char *call, const poplar::OptionFlags &flags, OptionTable table)
        : table_(std::move(table)), values_(table_.size()), flags_(flags)
    {
        const std::vector<abele_option> list = listOf(flags);
        check(
            abele_options_read(call, table_.size(), table_.data(), list.size(), list.data(), values_.data()));
    }

    bool has(const char *key) const { return valueOf(key).text != nullptr; }

    bool boolean(const char *key, bool absent = false) const { return integer(key, absent) != 0; }

    // Also the place of a choice in its list, from 0.
    std::int64_t integer(const char *key, std::int64_t absent = 0) const
    {
        return has(key) ? valueOf(key).integer : absent;
    }

    double real(const char *key, double absent = 0) const { return has(key) ? valueOf(key).real : absent; }

    // A choice that names no type, such as "none", gives `absent` too.
    poplar::Type type(const char *key, poplar::Type absent = {}) const
    {
        const auto named = static_cast<abele_type>(integer(key, ABELE_NO_TYPE));
        return named == ABELE_NO_TYPE ? absent : poplar::Type(named);
    }

    // Also the word of a choice.
    std::string text(const char *key, const std::string &absent = {}) const
    {
        return has(key) ? flags_.at(key).str() : absent;
    }

private:
    const abele_option_value &valueOf(const std::string &key) const
    {
        for (std::size_t row = 0; row < table_.size(); ++row)
            if (key == table_[row].key)
                return values_[row];
        throw std::logic_error("option '" + key + "' is not in its table");
    }

    OptionTable table_;
    std::vector<abele_option_value> values_;
    poplar::OptionFlags flags_;
};

// For a call on which none of its options has an effect.
inline void checkOptions(const char *call, const poplar::OptionFlags &flags, const OptionTable &table)
{
    const Options checked(call, flags, table);
}

} // namespace compat
} // namespace abele

#endif
