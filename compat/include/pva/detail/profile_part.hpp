// What the classes of pva read a profile with. docs/profile-format.md has the paths.
#ifndef ABELE_PVA_DETAIL_PROFILE_PART_HPP
#define ABELE_PVA_DETAIL_PROFILE_PART_HPP

#include <abele/profile.h>
#include <poplar/detail/ownership.hpp>

namespace abele {
namespace compat {

// Shares a profile, so that a chain of accessors may start from a temporary.
class ProfilePart {
public:
    explicit ProfilePart(abele_profile *owned) : profile_(check(owned), abele_profile_destroy) {}

    // Abele's own.
    std::string render(abele_profile_format format) const
    {
        return takeText(abele_profile_render(profile_.get(), format));
    }

protected:
    const abele_profile *toAbele() const { return profile_.get(); }

    std::uint64_t count(const std::string &path) const
    {
        double number = 0;
        check(abele_profile_number(profile_.get(), path.c_str(), &number));
        return static_cast<std::uint64_t>(number);
    }

    std::string text(const std::string &path) const
    {
        return check(abele_profile_string(profile_.get(), path.c_str()));
    }

    std::vector<std::uint64_t> series(const std::string &path) const
    {
        Owned<std::uint64_t> values;
        const std::size_t tiles =
            checkCount(abele_profile_series(profile_.get(), path.c_str(), values.slot()));
        return {values.get(), values.get() + tiles};
    }

    // The path of an item of a list, ready for a member's name.
    static std::string item(const std::string &list, std::uint64_t index)
    {
        return list + "/" + std::to_string(index) + "/";
    }

    std::vector<std::uint64_t> counts(const std::string &list) const
    {
        std::vector<std::uint64_t> all(count(list));
        for (std::size_t i = 0; i < all.size(); ++i)
            all[i] = count(list + "/" + std::to_string(i));
        return all;
    }

    // Whether the member is a number, and not null.
    bool has(const std::string &path) const
    {
        double number = 0;
        const bool isNumber = abele_profile_number(profile_.get(), path.c_str(), &number);
        abele_error_take(nullptr);
        return isNumber;
    }

private:
    std::shared_ptr<abele_profile> profile_;
};

} // namespace compat
} // namespace abele

#endif
