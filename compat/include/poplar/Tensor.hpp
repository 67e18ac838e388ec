// Views of a graph's variables. abele/tensor.h gives the meaning of each.
#ifndef ABELE_POPLAR_TENSOR_HPP
#define ABELE_POPLAR_TENSOR_HPP

#include <abele/compat/enumerations.hpp>
#include <abele/poplar.h>
#include <poplar/ArrayRef.hpp>
#include <poplar/Interval.hpp>
#include <poplar/Type.hpp>
#include <poplar/TypeTraits.hpp>
#include <poplar/VariableRef.hpp>
#include <poplar/detail/arguments.hpp>
#include <poplar/detail/ownership.hpp>

#include <ostream>
#include <string>
#include <vector>

namespace poplar {

enum class UpsampleMethod { REPEAT };
ABELE_PRINTABLE_ENUM(UpsampleMethod, "REPEAT")

class Tensor {
    using Sizes = abele::compat::Sizes;

public:
    Tensor() = default;

    static Tensor fromAbele(const abele_tensor *tensor)
    {
        Tensor result;
        result.tensor_ = {abele_tensor_graph(abele::compat::check(tensor)), tensor};
        return result;
    }

    const abele_tensor *toAbele() const { return abele::compat::given(tensor_.get(), "Tensor"); }

    bool valid() const { return tensor_.get() != nullptr; }
    Type elementType() const { return Type(abele_tensor_type(checked())); }
    unsigned rank() const { return static_cast<unsigned>(abele_tensor_rank(checked())); }
    std::size_t numElements() const { return abele_tensor_count(checked()); }

    std::vector<std::size_t> shape() const
    {
        const std::size_t *extents = abele_tensor_shape(checked());
        return std::vector<std::size_t>(extents, extents + rank());
    }

    std::size_t dim(unsigned dimension) const
    {
        if (dimension >= rank())
            throw index_error("dim: no dimension " + std::to_string(dimension) + " in '" + getDebugStr() +
                              "' of shape " + shapeToString());
        return abele_tensor_shape(toAbele())[dimension];
    }

    // ---- Parts ----

    Tensor operator[](std::size_t entry) const { return fromAbele(abele_tensor_index(toAbele(), entry)); }

    Tensor index(const Sizes &entries) const
    {
        const abele_tensor *result = toAbele();
        for (std::size_t entry : entries)
            result = abele_tensor_index(result, entry);
        return fromAbele(result);
    }

    Tensor slice(std::size_t begin, std::size_t end, unsigned dimension = 0) const
    {
        return fromAbele(abele_tensor_slice(toAbele(), dimension, begin, end));
    }

    Tensor slice(const Interval &range, unsigned dimension = 0) const
    {
        return slice(range.begin(), range.end(), dimension);
    }

    Tensor slice(const Sizes &begins, const Sizes &ends) const
    {
        requireEqualLengths("slice", begins, ends);
        return fromAbele(abele_tensor_crop(toAbele(), begins.size(), begins.data(), ends.data()));
    }

    std::vector<Tensor> slices(ArrayRef<Interval> ranges, unsigned dimension = 0) const
    {
        std::vector<Tensor> parts;
        parts.reserve(ranges.size());
        for (const Interval &range : ranges)
            parts.push_back(slice(range, dimension));
        return parts;
    }

    // One tensor for each list: its slices, joined. A template, so that braces always mean a single list.
    template <class Lists, class = typename Lists::value_type::value_type>
    std::vector<Tensor> slices(const Lists &lists, unsigned dimension = 0) const
    {
        std::vector<Tensor> parts;
        parts.reserve(lists.size());
        for (const auto &ranges : lists)
            parts.push_back(ranges.empty() ? slice(0, 0, dimension)
                                           : join(slices(ranges, dimension), dimension));
        return parts;
    }

    Tensor subSample(unsigned step, unsigned dimension) const
    {
        return fromAbele(abele_tensor_subsample(toAbele(), dimension, step));
    }

    // ---- Other orders ----

    Tensor reverse(unsigned dimension) const { return fromAbele(abele_tensor_reverse(toAbele(), dimension)); }
    Tensor transpose() const { return fromAbele(abele_tensor_transpose(toAbele())); }
    Tensor dimShuffle(const Sizes &order) const
    {
        return fromAbele(abele_tensor_permute(toAbele(), order.size(), order.data()));
    }
    Tensor dimRoll(unsigned from, unsigned to = 0) const { return dimShufflePartial({from}, {to}); }

    Tensor dimShufflePartial(const Sizes &from, const Sizes &to) const
    {
        requireEqualLengths("dimShufflePartial", from, to);
        return fromAbele(abele_tensor_move_dims(toAbele(), from.size(), from.data(), to.data()));
    }

    // ---- Other shapes ----

    Tensor reshape(const Sizes &extents) const
    {
        return fromAbele(abele_tensor_reshape(toAbele(), extents.size(), extents.data()));
    }

    Tensor reshapePartial(unsigned begin, unsigned end, const Sizes &extents) const
    {
        return fromAbele(abele_tensor_reshape_dims(toAbele(), begin, end, extents.size(), extents.data()));
    }

    Tensor flatten() const { return fromAbele(abele_tensor_flatten(toAbele())); }
    Tensor flatten(unsigned begin, unsigned end) const
    {
        return fromAbele(abele_tensor_flatten_dims(toAbele(), begin, end));
    }
    Tensor expand(const Sizes &dims) const
    {
        return fromAbele(abele_tensor_expand(toAbele(), dims.size(), dims.data()));
    }
    Tensor squeeze(const Sizes &dims) const
    {
        return fromAbele(abele_tensor_squeeze(toAbele(), dims.size(), dims.data()));
    }
    Tensor broadcast(std::size_t times, unsigned dimension) const
    {
        return fromAbele(abele_tensor_broadcast(toAbele(), dimension, times));
    }

    Tensor upsample(std::size_t times, unsigned dimension, UpsampleMethod) const
    {
        return fromAbele(abele_tensor_upsample(toAbele(), dimension, times));
    }

    Tensor reinterpret(const Type &type) const
    {
        return fromAbele(abele_tensor_reinterpret(toAbele(), type.toAbele()));
    }

    // ---- What lies beneath ----

    bool isContiguous() const { return abele_tensor_is_contiguous(withinLimits()); }
    bool containsAliases() const { return abele_tensor_has_aliases(withinLimits()); }
    bool containsConstant() const { return abele_tensor_has_constants(withinLimits()); }
    bool isParallelWriteable() const { return !containsConstant() && !containsAliases(); }
    bool intersectsWith(const Tensor &other) const
    {
        return abele_tensor_overlaps(withinLimits(), other.withinLimits());
    }

    std::vector<Interval> getContiguousRegions() const
    {
        std::vector<Interval> regions;
        for (const abele_run &run : runs())
            regions.emplace_back(run.begin, run.end);
        return regions;
    }

    std::vector<VariableInterval> getVarRegions() const
    {
        std::vector<VariableInterval> regions;
        for (const abele_run &run : runs())
            regions.push_back({{run.variable}, {run.offset, run.offset + run.end - run.begin}});
        return regions;
    }

    // Whether the tensor is one element of a constant. If so its value is converted and stored.
    template <class T> bool getConstantValue(T *value) const
    {
        const void *found = abele_tensor_constant_value(checked());
        return found && abele::compat::check(abele_type_convert(abele::compat::typeOf<T>(), value,
                                                                elementType().toAbele(), found, 1));
    }

    bool hasMetadata() const
    {
        return elementType().requiresMetadata() && abele_tensor_metadata(withinLimits());
    }

    // Not valid() if there is none.
    Tensor getMetadata() const
    {
        return hasMetadata() ? fromAbele(abele_tensor_one_metadata(toAbele())) : Tensor();
    }

    // ---- Descriptions ----

    std::string getDebugStr() const { return abele_tensor_name(checked()); }
    std::string getVarStr() const { return getDebugStr(); }

    std::string shapeToString() const
    {
        std::string text;
        for (std::size_t extent : shape())
            text += (text.empty() ? "" : ",") + std::to_string(extent);
        return '{' + text + '}';
    }

    std::ostream &output(std::ostream &out) const { return out << *this; }

    friend std::ostream &operator<<(std::ostream &out, const Tensor &tensor)
    {
        if (!tensor.valid())
            return out << "<no tensor>";
        return out << tensor.getDebugStr() << ": " << tensor.elementType() << tensor.shapeToString();
    }

    friend bool operator==(const Tensor &a, const Tensor &b)
    {
        return a.valid() && b.valid() ? abele_tensor_equal(a.withinLimits(), b.withinLimits())
                                      : a.valid() == b.valid();
    }

    friend bool operator!=(const Tensor &a, const Tensor &b) { return !(a == b); }

private:
    friend Tensor concat(ArrayRef<Tensor> parts, unsigned dimension);

    const abele_tensor *checked() const { return abele::compat::check(toAbele()); }

    const abele_tensor *withinLimits() const
    {
        abele::compat::check(abele_tensor_is_within_limits(toAbele()));
        return toAbele();
    }

    static Tensor join(ArrayRef<Tensor> parts, unsigned dimension);

    std::vector<abele_run> runs() const
    {
        abele::compat::Owned<abele_run> found;
        const std::size_t count = abele::compat::checkCount(abele_tensor_runs(toAbele(), found.slot()));
        return {found.get(), found.get() + count};
    }

    void requireEqualLengths(const std::string &call, const Sizes &a, const Sizes &b) const
    {
        if (a.size() != b.size())
            throw index_error(call + " of '" + getDebugStr() + "': the lists have " +
                              std::to_string(a.size()) + " and " + std::to_string(b.size()) +
                              " entries, and must have equally many");
    }

    abele::compat::GraphPart<const abele_tensor> tensor_;
};

} // namespace poplar

namespace abele {
namespace compat {

inline std::vector<const abele_tensor *> toHandles(poplar::ArrayRef<poplar::Tensor> tensors)
{
    std::vector<const abele_tensor *> handles;
    handles.reserve(tensors.size());
    for (const poplar::Tensor &tensor : tensors)
        handles.push_back(check(tensor.toAbele()));
    return handles;
}

} // namespace compat
} // namespace abele

namespace poplar {

inline Tensor Tensor::join(ArrayRef<Tensor> parts, unsigned dimension)
{
    const auto handles = abele::compat::toHandles(parts);
    return fromAbele(abele_tensor_concat(dimension, handles.size(), handles.data()));
}

inline Tensor concat(ArrayRef<Tensor> parts, unsigned dimension)
{
    return Tensor::join(parts, dimension);
}

inline Tensor concat(ArrayRef<Tensor> parts)
{
    return concat(parts, 0);
}

inline Tensor concat(const Tensor &first, const Tensor &second, unsigned dimension = 0)
{
    return concat({first, second}, dimension);
}

// `last` is one rank lower than `first`.
inline Tensor append(const Tensor &first, const Tensor &last, unsigned dimension = 0)
{
    return concat(first, last.expand({dimension}), dimension);
}

} // namespace poplar

#endif
