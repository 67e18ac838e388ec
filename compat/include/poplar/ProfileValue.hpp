// A JSON value. It can be built and written out, but not taken apart.
#ifndef ABELE_POPLAR_PROFILE_VALUE_HPP
#define ABELE_POPLAR_PROFILE_VALUE_HPP

#include <poplar/detail/arguments.hpp>
#include <poplar/detail/ownership.hpp>

#include <cmath>
#include <map>
#include <ostream>

namespace poplar {

class ProfileValue {
public:
    using Boolean = bool;
    using Number = double;
    using String = std::string;
    using Map = std::map<std::string, ProfileValue>;
    using Vector = std::vector<ProfileValue>;

    ProfileValue() = default;
    ProfileValue(bool value) : json_(value ? "true" : "false") {}
    ProfileValue(const char *text) : json_(abele::compat::takeText(abele_json_quote(text))) {}
    ProfileValue(const std::string &text) : ProfileValue(text.c_str()) {}
    ProfileValue(double number) : json_(abele::compat::takeText(abele_json_number(number))) {}

    template <class T, abele::compat::If<std::is_integral<T>::value> = 0>
    ProfileValue(T number) : json_(std::to_string(number))
    {
    }

    ProfileValue(const Vector &items) : json_("[")
    {
        for (const ProfileValue &item : items)
            appendEntry(item.json_);
        json_ += ']';
    }

    ProfileValue(const Map &members) : json_("{")
    {
        for (const auto &member : members)
            appendEntry(ProfileValue(member.first).json_ + ':' + member.second.json_);
        json_ += '}';
    }

    const char *toAbele() const { return json_.c_str(); }

    friend std::ostream &operator<<(std::ostream &out, const ProfileValue &value)
    {
        return out << value.json_;
    }

private:
    void appendEntry(const std::string &entry) { json_ += json_.size() > 1 ? ',' + entry : entry; }

    std::string json_ = "null";
};

inline void serializeToJSON(std::ostream &out, const ProfileValue &value, bool /* prettyPrint */ = false)
{
    out << value << '\n';
}

} // namespace poplar

#endif
