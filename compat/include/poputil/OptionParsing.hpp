// For libraries that read OptionFlags into variables of their own.
#ifndef ABELE_POPUTIL_OPTION_PARSING_HPP
#define ABELE_POPUTIL_OPTION_PARSING_HPP

#include <poplar/StringRef.hpp>
#include <poplar/exceptions.hpp>

namespace abele {
namespace compat {

// Whether all of the text is one T. An integer with 0x in it is hexadecimal.
template <class T> bool readWhole(const std::string &text, T &value)
{
    std::istringstream in(text);
    in.setf(text.find("0x") == std::string::npos ? std::ios::dec : std::ios::hex, std::ios::basefield);
    return in >> value && in.eof();
}

} // namespace compat
} // namespace abele

namespace poplibs {
namespace parse {

template <class T> T asInteger(const poplar::StringRef &text)
{
    T value{};
    if (!abele::compat::readWhole(text, value))
        throw poplar::invalid_option("'" + text + "' is no integer that its type can hold");
    return value;
}

template <class T> T asFloatingPoint(const poplar::StringRef &text)
{
    T value{};
    std::istringstream in(text);
    if (!(in >> value))
        throw poplar::invalid_option("'" + text + "' does not begin with a number");
    return value;
}

template <class T> std::string describeEnumValues(const std::map<std::string, T> &choices)
{
    std::string list;
    for (const auto &choice : choices)
        list += (list.empty() ? "'" : ", '") + choice.first + "'";
    return "[" + list + "]";
}

template <class T> T asEnum(const poplar::StringRef &text, const std::map<std::string, T> &choices)
{
    if (!choices.count(text))
        throw poplar::invalid_option("choose from " + describeEnumValues(choices));
    return choices.at(text);
}

inline bool asBool(const poplar::StringRef &text)
{
    return asEnum<bool>(text, {{"false", false}, {"true", true}});
}

} // namespace parse

// Takes the value of one option. Those made by the `create` functions refer to their `output`.
class OptionHandler {
    using Text = poplar::StringRef;

public:
    template <class Action,
              abele::compat::If<!std::is_same<typename std::decay<Action>::type, OptionHandler>::value> = 0>
    OptionHandler(Action action) : action_(std::move(action))
    {
    }

    void parseValue(poplar::StringRef value) const { action_(std::move(value)); }

    template <class T, class Choices = std::map<std::string, T>>
    static OptionHandler createWithEnum(T &output, Choices &&choices)
    {
        const std::map<std::string, T> kept(std::forward<Choices>(choices));
        return [&output, kept](const Text &text) { output = parse::asEnum(text, kept); };
    }

    template <class T> static OptionHandler createWithInteger(T &output)
    {
        using Number = typename std::conditional<(std::is_integral<T>::value && sizeof(T) > sizeof(int)),
                                                 long long, int>::type;
        return [&output](const Text &text) { output = static_cast<T>(parse::asInteger<Number>(text)); };
    }

    template <class T> static OptionHandler createWithBool(T &output)
    {
        return [&output](const Text &text) { output = static_cast<T>(parse::asBool(text)); };
    }

    template <class T>
    static void ensureValueIsWithinBounds(T value, const T &least, bool hasLeast, const T &most, bool hasMost)
    {
        const auto refuse = [](const char *relation, const T &bound) {
            throw poplar::invalid_option(std::string("it has to be ") + relation + std::to_string(bound));
        };
        if (hasLeast ? value < least : value <= least)
            refuse(hasLeast ? "at least " : "above ", least);
        if (hasMost ? value > most : value >= most)
            refuse(hasMost ? "at most " : "below ", most);
    }

    template <class T>
    static OptionHandler
    createWithDouble(T &output, double least = std::numeric_limits<double>::min(), bool hasLeast = true,
                     double most = std::numeric_limits<double>::max(), bool hasMost = true)
    {
        return [&output, least, hasLeast, most, hasMost](const Text &text) {
            const double value = parse::asFloatingPoint<double>(text);
            ensureValueIsWithinBounds(value, least, hasLeast, most, hasMost);
            output = static_cast<T>(value);
        };
    }

    static OptionHandler createWithString(std::string &output)
    {
        return [&output](const Text &text) { output = text; };
    }

    // Appends to `output`.
    template <class T> static OptionHandler createWithList(std::vector<T> &output)
    {
        return [&output](const Text &text) {
            std::istringstream items(text);
            std::string item;
            while (std::getline(items, item, ',')) {
                T value{};
                if (!abele::compat::readWhole(item, value))
                    throw poplar::invalid_option("'" + item +
                                                 "' is no integer; give integers with commas between");
                output.push_back(value);
            }
        };
    }

private:
    std::function<void(Text)> action_;
};

class OptionSpec {
    using Handlers = std::map<std::string, OptionHandler>;

public:
    OptionSpec(std::initializer_list<Handlers::value_type> handlers) : handlers_(handlers) {}

    void parse(const poplar::StringRef &key, const poplar::StringRef &value, bool ignoreUnknown = false) const
    {
        const auto found = handlers_.find(key);
        if (found == handlers_.end() && !ignoreUnknown)
            throw poplar::invalid_option("Unrecognised option '" + key + "'");
        try {
            if (found != handlers_.end())
                found->second.parseValue(value);
        } catch (const poplar::invalid_option &error) {
            throw poplar::invalid_option("Invalid value '" + value + "' for option '" + key +
                                         "': " + error.what());
        }
    }

private:
    Handlers handlers_;
};

#if __cplusplus >= 201703L
template <class T>
OptionHandler
createOptionalDoubleHandler(std::optional<T> &output, double least = std::numeric_limits<double>::min(),
                            bool hasLeast = true, double most = std::numeric_limits<double>::max(),
                            bool hasMost = true)
{
    return OptionHandler::createWithDouble(output, least, hasLeast, most, hasMost);
}

// The word "none" empties `output`.
template <class T, class Choices = std::map<std::string, T>>
OptionHandler createOptionalEnumHandler(std::optional<T> &output, Choices &&choices)
{
    const std::map<std::string, T> kept(std::forward<Choices>(choices));
    return [&output, kept](const poplar::StringRef &text) {
        output = text == "none" ? std::optional<T>() : parse::asEnum(text, kept);
    };
}
#endif

} // namespace poplibs

#endif
