// Graph's variables, constants and clones, and their tiles.
#ifndef ABELE_POPLAR_DETAIL_GRAPH_TENSORS_HPP
#define ABELE_POPLAR_DETAIL_GRAPH_TENSORS_HPP

#include <abele/ops.h>
#include <poplar/DebugContext.hpp>
#include <poplar/Tensor.hpp>
#include <poplar/TensorCloneMethod.hpp>
#include <poplar/TypeTraits.hpp>
#include <poplar/VariableMappingMethod.hpp>
#include <poplar/detail/graph_core.hpp>
#include <poplar/detail/spans.hpp>

namespace poplar {
namespace graph_parts {

class GraphTensors : public GraphCore {
    // A tensor, where {} would be the shape or the name of another overload.
    struct GivenTensor : Tensor {
        template <class T, abele::compat::If<std::is_convertible<const T &, Tensor>::value> = 0>
        GivenTensor(const T &tensor) : Tensor(tensor)
        {
        }
    };

public:
    using TileToTensorMapping = std::vector<std::vector<Interval>>;

    // ---- Variables ----

    Tensor addVariable(const Type &type, const Sizes &shape, const DebugContext &context = {})
    {
        return Tensor::fromAbele(abele_graph_add_variable(toAbele(), context.toAbele(), type.toAbele(),
                                                          shape.size(), shape.data()));
    }

    Tensor addVariable(const Type &type, const Sizes &shape, VariableMappingMethod method,
                       const DebugContext &context = {})
    {
        Tensor variable = addVariable(type, shape, context);
        if (method == VariableMappingMethod::LINEAR)
            check(abele_graph_map_linearly(toAbele(), variable.toAbele(), nullptr));
        return variable;
    }

    Tensor addVariable(const Type &type, const Tensor &metadata, const Sizes &shape,
                       const DebugContext &context = {})
    {
        return withMetadata(addVariable(type, shape, context), metadata);
    }

    Tensor addVariable(const Type &type, const Tensor &metadata, const Sizes &shape,
                       VariableMappingMethod method, const DebugContext &context = {})
    {
        return withMetadata(addVariable(type, shape, method, context), metadata);
    }

    // ---- Constants and initial values ----

    template <class = void>
    Tensor addConstant(const Type &type, const Sizes &shape, Values values, const DebugContext &context = {})
    {
        return Tensor::fromAbele(abele_graph_add_constant(toAbele(), context.toAbele(), type.toAbele(),
                                                          shape.size(), shape.data(),
                                                          values.toAbele(shape.product())));
    }

    template <class T, IfValue<T> = 0>
    Tensor addConstant(const Type &type, const Sizes &shape, T value, const DebugContext &context = {})
    {
        return addConstant(type, shape, Values(&value, 1), context);
    }

    template <class T, IfValue<T> = 0>
    Tensor addConstant(const Type &type, const Sizes &shape, std::initializer_list<T> values,
                       const DebugContext &context = {})
    {
        return addConstant(type, shape, Values(values.begin(), values.size()), context);
    }

    // With `broadcast` there is one value for all.
    Tensor addConstant(const Type &type, const Sizes &shape, const void *values, const TypeTraits &traits,
                       bool broadcast, const DebugContext &context = {})
    {
        return addConstant(type, shape,
                           Values(abele_values{traits.toAbele(), broadcast ? 1 : shape.product(), values}),
                           context);
    }

    template <class = void>
    Tensor addConstant(const Type &type, const GivenTensor &metadata, const Sizes &shape, Values values,
                       const DebugContext &context = {})
    {
        if (type != QUARTER || !metadata.valid())
            return addConstant(type, shape, values, context);
        return Tensor::fromAbele(
            abele_graph_add_quarter_constant(toAbele(), context.toAbele(), metadata.toAbele(), shape.size(),
                                             shape.data(), values.toAbele(shape.product())));
    }

    template <class T, IfValue<T> = 0>
    Tensor addConstant(const Type &type, const GivenTensor &metadata, const Sizes &shape, T value,
                       const DebugContext &context = {})
    {
        return addConstant(type, metadata, shape, Values(&value, 1), context);
    }

    template <class T, IfValue<T> = 0>
    Tensor addConstant(const Type &type, const GivenTensor &metadata, const Sizes &shape,
                       std::initializer_list<T> values, const DebugContext &context = {})
    {
        return addConstant(type, metadata, shape, Values(values.begin(), values.size()), context);
    }

    Tensor addConstant(const Type &type, const GivenTensor &metadata, const Sizes &shape, const void *values,
                       const TypeTraits &traits, bool broadcast, const DebugContext &context = {})
    {
        return addConstant(type, metadata, shape,
                           Values(abele_values{traits.toAbele(), broadcast ? 1 : shape.product(), values}),
                           context);
    }

    // The calls that end in Half take the bits of halves.
    Tensor addConstantHalf(const Type &type, const Sizes &shape, std::uint16_t bits,
                           const DebugContext &context = {})
    {
        return addConstant(type, shape, IeeeHalf::fromBits(bits), context);
    }

    // A template, so that 0 is a value and no null pointer.
    template <class Bits, abele::compat::If<std::is_same<Bits, std::uint16_t>::value> = 0>
    Tensor addConstantHalf(const Type &type, const Sizes &shape, const Bits *bits,
                           const DebugContext &context = {})
    {
        return addConstant(type, shape, Values::unbounded(ABELE_HALF, bits), context);
    }

    Tensor addConstantHalf(const Type &type, const Sizes &shape, ArrayRef<std::uint16_t> bits,
                           const DebugContext &context = {})
    {
        return addConstant(type, shape, halves(bits), context);
    }

    Tensor addReplicationIndexConstant(const DebugContext &context = {})
    {
        return Tensor::fromAbele(abele_graph_add_replica_index(toAbele(), context.toAbele()));
    }

    template <class = void> void setInitialValue(const Tensor &tensor, Values values)
    {
        check(abele_graph_set_initial(toAbele(), tensor.toAbele(), values.toAbele(tensor.numElements())));
    }

    template <class T, IfValue<T> = 0> void setInitialValue(const Tensor &tensor, T value)
    {
        setInitialValue(tensor, Values(&value, 1));
    }

    template <class T, IfValue<T> = 0>
    void setInitialValue(const Tensor &tensor, std::initializer_list<T> values)
    {
        setInitialValue(tensor, Values(values.begin(), values.size()));
    }

    void setInitialValueHalf(const Tensor &tensor, std::uint16_t bits)
    {
        setInitialValue(tensor, IeeeHalf::fromBits(bits));
    }
    void setInitialValueHalf(const Tensor &tensor, ArrayRef<std::uint16_t> bits)
    {
        setInitialValue(tensor, halves(bits));
    }

    // ---- Clones ----

    Tensor clone(const Type &type, const Tensor &tensor, const DebugContext &context = {},
                 TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
    {
        return Tensor::fromAbele(abele_graph_clone(toAbele(), context.toAbele(), type.toAbele(),
                                                   tensor.toAbele(), static_cast<abele_clone_order>(method)));
    }

    Tensor clone(const Tensor &tensor, const DebugContext &context = {},
                 TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
    {
        return clone(tensor.elementType(), tensor, context, method);
    }

    Tensor clone(const Type &type, const Tensor &metadata, const GivenTensor &tensor,
                 const DebugContext &context = {},
                 TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
    {
        return withMetadata(clone(type, tensor, context, method), metadata);
    }

    Tensor clone(const Tensor &metadata, const GivenTensor &tensor, const DebugContext &context = {},
                 TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES)
    {
        return withMetadata(clone(tensor, context, method), metadata);
    }

    // `count` clones, along a new dimension 0.
    Tensor cloneN(const Type &type, const Tensor &tensor, std::size_t count, const DebugContext &context = {},
                  TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
                  TensorCloneDuplicationMethod = {})
    {
        return Tensor::fromAbele(abele_graph_clone_stack(toAbele(), context.toAbele(), type.toAbele(),
                                                         tensor.toAbele(), count,
                                                         static_cast<abele_clone_order>(method)));
    }

    Tensor cloneN(const Tensor &tensor, std::size_t count, const DebugContext &context = {},
                  TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
                  TensorCloneDuplicationMethod = {})
    {
        return cloneN(tensor.elementType(), tensor, count, context, method);
    }

    Tensor getVariable(VariableRef variable) const
    {
        return Tensor::fromAbele(abele_graph_variable(toAbele(), variable.id));
    }
    bool isConstant(VariableRef variable) const { return getVariable(variable).containsConstant(); }

    // ---- Tile mapping and memory order ----

    void setTileMapping(const Tensor &tensor, unsigned tile)
    {
        check(abele_graph_map(toAbele(), tensor.toAbele(), tile));
    }

    void setTileMapping(const Tensor &tensor, const TileToTensorMapping &mapping)
    {
        const auto spans = abele::compat::toSpans(mapping);
        check(abele_graph_map_spans(toAbele(), tensor.toAbele(), spans.size(), spans.data()));
    }

    TileToTensorMapping getTileMapping(const Tensor &tensor, bool *isComplete) const
    {
        abele::compat::Owned<abele_span> spans;
        const std::size_t count = abele::compat::checkCount(
            abele_graph_mapping(toAbele(), tensor.toAbele(), spans.slot(), isComplete));
        return abele::compat::fromSpans(spans.get(), count, target_.getNumTiles());
    }

    TileToTensorMapping getTileMapping(const Tensor &tensor, bool requireComplete = true) const
    {
        bool isComplete;
        return getTileMapping(tensor, requireComplete ? nullptr : &isComplete);
    }

    void reorderToSimplify(Tensor *leader, ArrayRef<Tensor *> followers,
                           bool /* requireSimplestOrder */ = true) const
    {
        std::vector<const abele_tensor *> tensors{leader->toAbele()};
        for (const Tensor *follower : followers)
            tensors.push_back(follower->toAbele());
        check(abele_tensor_reorder(tensors.size(), tensors.data()));
        *leader = Tensor::fromAbele(tensors[0]);
        for (std::size_t i = 0; i < followers.size(); ++i)
            *followers[i] = Tensor::fromAbele(tensors[i + 1]);
    }

    std::vector<std::vector<Interval>>
    getSortedContiguousRegions(const Tensor &tensor, ArrayRef<Interval> regions, bool removeAliased = false,
                               std::vector<std::size_t> *aliases = nullptr) const
    {
        const auto spans = abele::compat::toSpans(regions);
        abele::compat::Owned<abele_span> sorted;
        abele::compat::Owned<std::size_t> firsts;
        const std::size_t count = abele::compat::checkCount(
            abele_tensor_sort_spans(tensor.toAbele(), spans.size(), spans.data(), removeAliased,
                                    sorted.slot(), aliases ? firsts.slot() : nullptr));
        if (aliases)
            aliases->assign(firsts.get(), firsts.get() + count);
        return abele::compat::fromSpans(sorted.get(), count);
    }

private:
    static Tensor withMetadata(const Tensor &made, const Tensor &metadata)
    {
        return metadata.valid()
                   ? Tensor::fromAbele(abele_tensor_share_metadata(made.toAbele(), metadata.toAbele()))
                   : made;
    }
};

} // namespace graph_parts
} // namespace poplar

#endif
