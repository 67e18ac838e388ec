// Options, as pairs of strings.
#ifndef ABELE_POPLAR_OPTION_FLAGS_HPP
#define ABELE_POPLAR_OPTION_FLAGS_HPP

#include <poplar/StringRef.hpp>
#include <poplar/detail/ownership.hpp>

#include <cstdlib>
#include <initializer_list>
#include <istream>
#include <iterator>
#include <map>
#include <ostream>

namespace poplar {

class OptionFlags {
public:
    using OptionFlag = std::pair<const std::string, std::string>;
    using initializer_list = std::initializer_list<OptionFlag>;
    using iterator = std::map<std::string, std::string>::const_iterator;

    OptionFlags() = default;
    OptionFlags(initializer_list options) { set(options); }

    void set(const std::string &key, const std::string &value) { options_[key] = value; }

    void set(initializer_list options)
    {
        for (const OptionFlag &option : options)
            set(option.first, option.second);
    }

    StringRef at(const std::string &key) const { return options_.at(key); }
    void clear() { options_.clear(); }
    iterator begin() const { return options_.begin(); }
    iterator end() const { return options_.end(); }

    friend bool operator==(const OptionFlags &a, const OptionFlags &b) { return a.options_ == b.options_; }
    friend bool operator!=(const OptionFlags &a, const OptionFlags &b) { return a.options_ != b.options_; }
    friend bool operator<(const OptionFlags &a, const OptionFlags &b) { return a.options_ < b.options_; }

    friend std::ostream &operator<<(std::ostream &out, const OptionFlags &flags)
    {
        const char *separator = "";
        out << '{';
        for (const OptionFlag &option : flags) {
            out << separator << abele::compat::takeText(abele_json_quote(option.first.c_str())) << ':'
                << abele::compat::takeText(abele_json_quote(option.second.c_str()));
            separator = ",";
        }
        return out << '}';
    }

private:
    std::map<std::string, std::string> options_;
};

// Adds the members of a JSON object to `flags`.
inline void readJSON(const std::string &json, OptionFlags &flags)
{
    abele::compat::Owned<abele_option> options;
    const std::size_t count =
        abele::compat::checkCount(abele_json_read_options(json.c_str(), options.slot()));
    for (std::size_t i = 0; i < count; ++i)
        flags.set(options[i].key, options[i].value);
}

inline void readJSON(std::istream &json, OptionFlags &flags)
{
    readJSON(std::string(std::istreambuf_iterator<char>(json), {}), flags);
}

// The same for an environment variable, if it is set.
inline void readJSONFromEnv(const std::string &variable, OptionFlags &flags)
{
    const char *json = std::getenv(variable.c_str());
    if (json && *json)
        readJSON(json, flags);
}

} // namespace poplar

#endif
