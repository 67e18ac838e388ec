// Poplar has a list of intervals for each tile or group; the C API has one array of numbered spans.
#ifndef ABELE_POPLAR_DETAIL_SPANS_HPP
#define ABELE_POPLAR_DETAIL_SPANS_HPP

#include <abele/tensor.h>
#include <poplar/ArrayRef.hpp>
#include <poplar/Interval.hpp>

#include <vector>

namespace abele {
namespace compat {

using IntervalLists = std::vector<std::vector<poplar::Interval>>;

inline std::vector<abele_span> toSpans(const IntervalLists &lists)
{
    std::vector<abele_span> spans;
    for (std::size_t group = 0; group < lists.size(); ++group)
        for (poplar::Interval interval : lists[group])
            spans.push_back({interval.begin(), interval.end(), group});
    return spans;
}

// Each interval is a group of its own.
inline std::vector<abele_span> toSpans(poplar::ArrayRef<poplar::Interval> intervals)
{
    std::vector<abele_span> spans;
    for (poplar::Interval interval : intervals)
        spans.push_back({interval.begin(), interval.end(), spans.size()});
    return spans;
}

// There are at least `groups` lists.
inline IntervalLists fromSpans(const abele_span *spans, std::size_t count, std::size_t groups = 0)
{
    IntervalLists lists(groups);
    for (const abele_span &span : poplar::ArrayRef<abele_span>(spans, count)) {
        if (span.group >= lists.size())
            lists.resize(span.group + 1);
        lists[span.group].emplace_back(span.begin, span.end);
    }
    return lists;
}

} // namespace compat
} // namespace abele

#endif
