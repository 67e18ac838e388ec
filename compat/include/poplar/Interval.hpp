// A half-open range of indices.
#ifndef ABELE_POPLAR_INTERVAL_HPP
#define ABELE_POPLAR_INTERVAL_HPP

#include <abele/compat/standard.hpp>

namespace poplar {

class Interval {
public:
    constexpr Interval() = default;
    constexpr Interval(std::size_t first, std::size_t last) : begin_(first), end_(last) {}

    constexpr std::size_t begin() const { return begin_; }
    constexpr std::size_t end() const { return end_; }
    constexpr std::size_t lower() const { return begin_; }
    constexpr std::size_t upper() const { return end_; }
    constexpr std::size_t size() const { return end_ - begin_; }

    friend constexpr bool operator==(Interval a, Interval b)
    {
        return a.begin_ == b.begin_ && a.end_ == b.end_;
    }
    friend constexpr bool operator!=(Interval a, Interval b) { return !(a == b); }
    friend constexpr bool operator<(Interval a, Interval b)
    {
        return a.begin_ != b.begin_ ? a.begin_ < b.begin_ : a.end_ < b.end_;
    }
    friend std::ostream &operator<<(std::ostream &out, Interval interval)
    {
        return out << '[' << interval.begin_ << ',' << interval.end_ << ')';
    }

private:
    std::size_t begin_ = 0, end_ = 0;
};

} // namespace poplar

#endif
