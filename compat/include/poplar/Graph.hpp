// The graph: variables and vertices placed on tiles. abele/graph.h gives the meaning of each call.
//
// Wherever host values are taken there are three forms: one value, several in braces, and a pointer, array or
// container. A template argument converts the first two to that type. The third keeps its own.
#ifndef ABELE_POPLAR_GRAPH_HPP
#define ABELE_POPLAR_GRAPH_HPP

#include <abele/codelet.h>
#include <abele/compat/arguments.hpp>
#include <abele/compat/option_tables.hpp>
#include <abele/compat/ownership.hpp>
#include <abele/compat/spans.hpp>
#include <abele/compat/standard.hpp>
#include <abele/ops.h>
#include <poplar/CodeletFileType.hpp>
#include <poplar/DataStream.hpp>
#include <poplar/DebugContext.hpp>
#include <poplar/Device.hpp>
#include <poplar/FunctionBufferMappingType.hpp>
#include <poplar/GraphElements.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/PerfEstimateFunc.hpp>
#include <poplar/Program.hpp>
#include <poplar/Quarter.hpp>
#include <poplar/SerializationFormat.hpp>
#include <poplar/Target.hpp>
#include <poplar/Tensor.hpp>
#include <poplar/TensorCloneMethod.hpp>
#include <poplar/TypeConversion.hpp>
#include <poplar/TypeTraits.hpp>
#include <poplar/VariableMappingMethod.hpp>
#include <poplar/replication_factor.hpp>

namespace abele {
namespace compat {

// Under which the host reaches the metadata of a QUARTER tensor.
inline std::string metadataHandle(const std::string &handle)
{
    return handle + " (metadata)";
}

} // namespace compat
} // namespace abele

namespace poplar {

// The SDK version whose interface these headers follow, and then Abele's own.
inline std::string versionString()
{
    return std::string("3.4.0 (Abele ") + abele_version() + ')';
}

inline std::string packageHash()
{
    return std::string("abele-") + abele_version();
}

class Graph {
    using Sizes = abele::compat::Sizes;
    using Values = abele::compat::Values;
    template <class T> using IfValue = abele::compat::IfValue<T>;

    // A tensor, where {} would be the shape or the name of another overload.
    struct GivenTensor : Tensor {
        template <class T, abele::compat::If<std::is_convertible<const T &, Tensor>::value> = 0>
        GivenTensor(const T &tensor) : Tensor(tensor)
        {
        }
    };

public:
    using TileToTensorMapping = std::vector<std::vector<Interval>>;

    Graph() = default;
    Graph(Graph &&) = default;
    Graph &operator=(Graph &&) = default;

    Graph(const Target &target, replication_factor replicas = replication_factor(1))
        : Graph(abele_graph_create_replicated(target.toAbele(), replicas.value), target.getTargetType())
    {
        if (target.getTargetType() == TargetType::IPU) // hardware has no use for estimates
            check(abele_graph_make_estimates_advisory(toAbele()));
    }

    Graph(const Device &device, replication_factor replicas = replication_factor(1))
        : Graph(device.getTarget(), replicas)
    {
    }

    abele_graph *toAbele() const { return abele::compat::given(graph_.get(), "Graph"); }

    const Target &getTarget() const { return target_; }
    unsigned getReplicationFactor() const
    {
        return static_cast<unsigned>(abele_graph_replica_count(check(toAbele())));
    }

    // ---- Virtual graphs ----

    Graph createVirtualGraph(unsigned firstTile, unsigned endTile)
    {
        return subgraph(abele_graph_create_tile_range(toAbele(), firstTile, endTile));
    }

    // The listed tiles of every IPU.
    Graph createVirtualGraph(const Sizes &tiles)
    {
        return subgraph(abele_graph_create_per_ipu(toAbele(), tiles.size(), tiles.data()));
    }

    // The first tiles of every IPU. A template, so that one tile in braces is a list.
    template <class Count, abele::compat::IfNumber<Count> = 0> Graph createVirtualGraph(Count tilesPerIPU)
    {
        abele::compat::Owned<std::size_t> tiles(
            check(abele_graph_ipu_tiles(toAbele(), 0, static_cast<std::size_t>(tilesPerIPU))));
        return createVirtualGraph(ArrayRef<std::size_t>(tiles.get(), static_cast<std::size_t>(tilesPerIPU)));
    }

    unsigned convertTileToTopLevelGraphTile(unsigned tile) const
    {
        return static_cast<unsigned>(abele::compat::checkCount(abele_graph_root_tile(toAbele(), tile)));
    }

    Graph &getTopLevelGraph() { return root_ ? *root_ : *this; }
    const Graph &getTopLevelGraph() const { return root_ ? *root_ : *this; }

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
    void setTileMapping(const VertexRef &vertex, unsigned tile)
    {
        check(abele_graph_map_vertex(toAbele(), vertex.toAbele(), tile));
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

    // ---- Codelets ----
    // They are always built for the host, so a target's name changes nothing.

    void addCodelets(ArrayRef<std::string> paths, const StringRef &flags = "",
                     const StringRef & /* target */ = "")
    {
        std::vector<const char *> names;
        for (const std::string &path : paths)
            names.push_back(path.c_str());
        check(abele_graph_add_codelets(toAbele(), flags.c_str(), names.size(), names.data()));
    }

    // Without this form, {"a.cpp", "b.cpp"} could be one string made of two pointers.
    void addCodelets(std::initializer_list<std::string> paths, const StringRef &flags = "",
                     const StringRef &target = "")
    {
        addCodelets(ArrayRef<std::string>(paths), flags, target);
    }

    bool addCodelets(const StringRef &path, CodeletFileType type = CodeletFileType::Auto,
                     const StringRef &flags = "", const StringRef &target = "")
    {
        const char *language = type == CodeletFileType::CppSource ? "-x c++ "
                               : type == CodeletFileType::CSource ? "-x c "
                                                                  : "";
        addCodelets({path.str()}, language + flags, target);
        return true;
    }

    bool addCodelets(const StringRef &path, CodeletFileType type, const StringRef &flags,
                     std::ostream &errors, const StringRef &target = "")
    {
        showingErrors(errors, [&] { addCodelets(path, type, flags, target); });
        return true;
    }

    void addCodelets(const std::stringstream &source, const StringRef &flags = "",
                     CodeletFileType type = CodeletFileType::CppSource)
    {
        check(abele_graph_add_codelet_text(toAbele(), flags.c_str(),
                                           type == CodeletFileType::CSource ? "codelets.c" : "codelets.cpp",
                                           source.str().c_str()));
    }

    void addCodelets(const std::stringstream &source, const StringRef &flags, const StringRef & /* target */,
                     CodeletFileType type = CodeletFileType::CppSource)
    {
        addCodelets(source, flags, type);
    }

    void addCodelets(const std::stringstream &source, const StringRef &flags, std::ostream &errors,
                     const StringRef & /* target */ = "", CodeletFileType type = CodeletFileType::CppSource)
    {
        showingErrors(errors, [&] { addCodelets(source, flags, type); });
    }

    bool hasCodelet(const StringRef &vertexType) const
    {
        return abele_graph_has_vertex_type(check(toAbele()), vertexType.c_str());
    }

    // The longest that a field can be in one of its dimensions. Every layout has the same limit.
    std::size_t getMaxFieldDim(const StringRef &vertexType, const StringRef &field, unsigned dimension) const
    {
        const abele_field_form form = findField(vertexType, field).form;
        if (dimension >= (form == ABELE_FORM_ROWS ? 2U : form == ABELE_FORM_VECTOR ? 1U : 0U))
            throw index_error("field '" + field + "' of " + vertexType + " has no dimension " +
                              std::to_string(dimension));
        return std::numeric_limits<decltype(abele_vector_layout::size)>::max();
    }

    // The largest value of an integer field's type.
    double getMaxVertexFieldValue(const StringRef &vertexType, const StringRef &field) const
    {
        const abele_type type = findField(vertexType, field).type;
        double value = std::numeric_limits<double>::infinity();
        std::uint64_t saturated = 0;
        check(abele_type_convert(type, &saturated, ABELE_DOUBLE, &value, 1) &&
              abele_type_convert(ABELE_DOUBLE, &value, type, &saturated, 1));
        return value;
    }

    // ---- Vertices ----

    // A field, and the tensor, rows or number for it.
    class ConnectionDesc {
    public:
        ConnectionDesc(const StringRef &field, const Tensor &tensor)
            : field_(field), connect_(connector(tensor))
        {
        }

        ConnectionDesc(const StringRef &field, ArrayRef<Tensor> rows)
            : field_(field), connect_(connector(rows.cloneAsVector()))
        {
        }

        ConnectionDesc(const StringRef &field, std::initializer_list<Tensor> rows)
            : ConnectionDesc(field, ArrayRef<Tensor>(rows))
        {
        }

        template <class T, IfValue<T> = 0>
        ConnectionDesc(const StringRef &field, T value) : field_(field), connect_(connector(value))
        {
        }

    private:
        friend class Graph;
        using Connector = std::function<void(Graph &, const FieldRef &)>;

        template <class Source> static Connector connector(const Source &source)
        {
            return [source](Graph &graph, const FieldRef &to) { graph.connect(to, source); };
        }

        StringRef field_;
        Connector connect_;
    };

    ComputeSet addComputeSet(const DebugContext &context = {})
    {
        ComputeSet set;
        set.set_ = {toAbele(), abele_graph_add_compute_set(toAbele(), context.toAbele())};
        return set;
    }

    VertexRef addVertex(const ComputeSet &set, const StringRef &vertexType,
                        ArrayRef<ConnectionDesc> connections = {})
    {
        VertexRef vertex;
        vertex.vertex_ = {toAbele(), abele_graph_add_vertex(toAbele(), set.toAbele(), vertexType.c_str())};
        try {
            for (const ConnectionDesc &connection : connections)
                connection.connect_(*this, vertex[connection.field_]);
        } catch (...) {
            abele_vertex_remove(vertex.toAbele()); // the caller gets no handle with which to finish it
            throw;
        }
        return vertex;
    }

    void connect(const FieldRef &field, const Tensor &tensor)
    {
        check(field.indexed_ ? abele_vertex_connect_row(field.vertex(), field.name_.c_str(), field.index_,
                                                        tensor.toAbele())
                             : abele_vertex_connect(field.vertex(), field.name_.c_str(), tensor.toAbele()));
    }

    void connect(const FieldRef &field, ArrayRef<Tensor> rows)
    {
        setFieldSize(field, rows.size());
        for (std::size_t row = 0; row < rows.size(); ++row)
            connect(field[row], rows[row]);
    }

    void connect(const FieldRef &field, std::initializer_list<Tensor> rows)
    {
        connect(field, ArrayRef<Tensor>(rows));
    }

    template <class T, IfValue<T> = 0> void connect(const FieldRef &field, T value)
    {
        setInitialValue(field, value);
    }

    template <class T, IfValue<T> = 0> void connect(const FieldRef &field, ArrayRef<T> values)
    {
        setInitialValue(field, values);
    }

    std::size_t getFieldSize(const FieldRef &field) const
    {
        return abele::compat::checkCount(
            field.indexed_ ? abele_vertex_row_size(field.vertex(), field.name_.c_str(), field.index_)
                           : abele_vertex_size(field.vertex(), field.name_.c_str()));
    }

    void setFieldSize(const FieldRef &field, std::size_t size)
    {
        if (field.indexed_)
            throw graph_connection_error("a row of field '" + field.name_ +
                                         "' takes its size from the tensor that is connected to it");
        check(abele_vertex_resize(field.vertex(), field.name_.c_str(), size));
    }

    template <class = void> void setInitialValue(const FieldRef &field, Values values)
    {
        if (!values.hasLength())
            throw graph_connection_error("the values of field '" + field.name_ +
                                         "' need a length; pass an ArrayRef or a vector, not a pointer");
        check(field.indexed_ ? abele_vertex_set_element(field.vertex(), field.name_.c_str(), field.index_,
                                                        values.toAbele())
                             : abele_vertex_set(field.vertex(), field.name_.c_str(), values.toAbele()));
    }

    template <class T, IfValue<T> = 0> void setInitialValue(const FieldRef &field, T value)
    {
        setInitialValue(field, Values(&value, 1));
    }

    template <class T, IfValue<T> = 0>
    void setInitialValue(const FieldRef &field, std::initializer_list<T> values)
    {
        setInitialValue(field, Values(values.begin(), values.size()));
    }

    void setInitialValueHalf(const FieldRef &field, std::uint16_t bits)
    {
        setInitialValue(field, IeeeHalf::fromBits(bits));
    }
    void setInitialValueHalf(const FieldRef &field, ArrayRef<std::uint16_t> bits)
    {
        setInitialValue(field, halves(bits));
    }

    void setPerfEstimate(const VertexRef &vertex, std::uint64_t cycles, std::uint64_t flops = 0)
    {
        check(abele_vertex_set_estimate(vertex.toAbele(), {cycles, flops}));
    }

    void setPerfEstimate(const VertexRef &vertex, const VertexPerfEstimate &estimate)
    {
        setPerfEstimate(vertex, estimate.cycles, estimate.flops);
    }
    void setCycleEstimate(const VertexRef &vertex, std::uint64_t cycles) { setPerfEstimate(vertex, cycles); }

    void registerPerfEstimator(const StringRef &vertexType, PerfEstimateFunc function)
    {
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the graph owns the estimator
        check(abele_graph_set_estimator(toAbele(), vertexType.c_str(),
                                        {Estimator::call, abele::compat::deleteContext<Estimator>,
                                         new Estimator{std::move(function), target_}}));
    }

    void registerCycleEstimator(const StringRef &vertexType, PerfEstimateFunc function)
    {
        registerPerfEstimator(vertexType, std::move(function));
    }

    Function addFunction(const program::Program &body, const DebugContext &context = {})
    {
        Function function;
        function.body_ = abele::compat::ProgramReference(program::Block(body, context).toAbele());
        return function;
    }

    FunctionBuffer addFunctionBuffer(const Function &function, FunctionBufferMappingType)
    {
        check(abele::compat::given(function.body_.get(), "Function"));
        FunctionBuffer buffer;
        buffer.body_ = function.body_;
        return buffer;
    }

    // ---- The host ----
    // Options and flags here tune an IPU's transfers, and change no value.

    void createHostRead(const StringRef &handle, const Tensor &tensor, bool /* rearrangeOnHost */ = false)
    {
        check(abele_graph_add_host_read(toAbele(), handle.c_str(), tensor.toAbele()));
        if (tensor.hasMetadata())
            createHostRead(abele::compat::metadataHandle(handle), tensor.getMetadata());
    }

    void createHostWrite(const StringRef &handle, const Tensor &tensor, bool /* rearrangeOnHost */ = false)
    {
        check(abele_graph_add_host_write(toAbele(), handle.c_str(), tensor.toAbele()));
        if (tensor.hasMetadata() && !tensor.getMetadata().containsConstant())
            createHostWrite(abele::compat::metadataHandle(handle), tensor.getMetadata());
    }

    DataStream addHostToDeviceFIFO(const StringRef &handle, const Type &type, std::size_t count,
                                   ReplicatedStreamMode mode = ReplicatedStreamMode::REPLICATE,
                                   const OptionFlags &options = {})
    {
        abele::compat::checkStreamOptions("addHostToDeviceFIFO", options);
        return addStream(handle,
                         mode == ReplicatedStreamMode::BROADCAST ? ABELE_STREAM_BROADCAST : ABELE_STREAM_IN,
                         type, count);
    }

    DataStream addDeviceToHostFIFO(const StringRef &handle, const Type &type, std::size_t count,
                                   const OptionFlags &options = {})
    {
        abele::compat::checkStreamOptions("addDeviceToHostFIFO", options);
        return addStream(handle, ABELE_STREAM_OUT, type, count);
    }

    RemoteBuffer addRemoteBuffer(const StringRef &handle, const Type &type, std::size_t count,
                                 std::size_t repeats = 1, bool /* rearrangeOnHost */ = false,
                                 bool /* optimiseMemory */ = false)
    {
        RemoteBuffer buffer;
        buffer.buffer_ = {toAbele(), abele_graph_add_remote_buffer(toAbele(), handle.c_str(), type.toAbele(),
                                                                   count, repeats)};
        buffer.handle_ = handle;
        buffer.type_ = type;
        buffer.count_ = count;
        buffer.rows_ = repeats;
        return buffer;
    }

    struct HostFunctionArgument {
        HostFunctionArgument(Type elementType, std::size_t count) : type(elementType), numElements(count) {}
        Type type;
        std::size_t numElements;
    };

    HostFunction addHostFunction(const StringRef &handle, ArrayRef<HostFunctionArgument> inputs,
                                 ArrayRef<HostFunctionArgument> outputs)
    {
        HostFunction function;
        function.function_ = {toAbele(),
                              abele_graph_add_host_function(toAbele(), handle.c_str(), inputs.size(),
                                                            toArguments(inputs).data(), outputs.size(),
                                                            toArguments(outputs).data())};
        return function;
    }

    // ---- Descriptions ----

    void serialize(std::ostream &out, SerializationFormat format) const { serialize(out, {}, format); }

    void serialize(std::ostream &out, const abele::compat::Programs &programs,
                   SerializationFormat format) const
    {
        describe(out, format == SerializationFormat::JSON ? ABELE_GRAPH_JSON : ABELE_GRAPH_BINARY, programs);
    }

    // See abele_tensors_encode.
    void serializeTensors(std::ostream &out, ArrayRef<Tensor> tensors, SerializationFormat format) const
    {
        requireBinary("serializeTensors", format);
        std::size_t size = 0;
        const abele::compat::Owned<char> bytes(static_cast<char *>(check(abele_tensors_encode(
            toAbele(), tensors.size(), abele::compat::toHandles(tensors).data(), &size))));
        if (!out.write(bytes.get(), static_cast<std::streamsize>(size)).flush())
            throw poplar_error("serializeTensors: the stream could not be written");
    }

    std::vector<Tensor> deserializeTensors(std::istream &in, SerializationFormat format)
    {
        requireBinary("deserializeTensors", format);
        const std::string bytes(std::istreambuf_iterator<char>(in), {});
        abele::compat::Owned<const abele_tensor *> handles;
        std::vector<Tensor> tensors(abele::compat::checkCount(
            abele_tensors_decode(toAbele(), bytes.data(), bytes.size(), handles.slot())));
        for (std::size_t i = 0; i < tensors.size(); ++i)
            tensors[i] = Tensor::fromAbele(handles[i]);
        return tensors;
    }

    void outputVertexGraph(std::ostream &out, const abele::compat::Programs &programs = {}) const
    {
        describe(out, ABELE_GRAPH_VERTEX_DOT, programs);
    }
    void outputComputeGraph(std::ostream &out, const abele::compat::Programs &programs = {}) const
    {
        describe(out, ABELE_GRAPH_COMPUTE_DOT, programs);
    }

private:
    struct Estimator {
        PerfEstimateFunc function;
        Target target;

        static bool call(void *context, const abele_vertex *vertex, abele_estimate *estimate)
        {
            return abele::compat::guarded([=] {
                const auto *self = static_cast<const Estimator *>(context);
                const VertexPerfEstimate result = self->function(VertexIntrospector(vertex), self->target);
                *estimate = {result.cycles, result.flops};
            });
        }
    };

    template <class Result> static Result check(Result result) { return abele::compat::check(result); }

    Graph(abele_graph *graph, TargetType type)
        : graph_(check(graph)), target_(Target::fromAbele(abele_target_copy(abele_graph_target(graph)), type))
    {
    }

    Graph subgraph(abele_graph *graph)
    {
        Graph result(graph, target_.getTargetType());
        result.root_ = root_;
        if (!root_)
            result.root_.reset(new Graph(graph_.share(), target_.getTargetType()));
        return result;
    }

    static Tensor withMetadata(const Tensor &made, const Tensor &metadata)
    {
        return metadata.valid()
                   ? Tensor::fromAbele(abele_tensor_share_metadata(made.toAbele(), metadata.toAbele()))
                   : made;
    }

    static void requireBinary(const std::string &call, SerializationFormat format)
    {
        if (format != SerializationFormat::Binary)
            throw poplar_error(call + " has no JSON form; ask for SerializationFormat::Binary");
    }

    static Values halves(ArrayRef<std::uint16_t> bits)
    {
        return abele_values{ABELE_HALF, bits.size(), bits.data()};
    }

    template <class Action> static void showingErrors(std::ostream &errors, Action action)
    {
        try {
            action();
        } catch (const graph_program_compilation_error &error) {
            errors << error.what() << '\n';
            throw;
        }
    }

    const abele_field &findField(const StringRef &vertexType, const StringRef &field) const
    {
        return *check(abele_graph_field(toAbele(), vertexType.c_str(), field.c_str()));
    }

    DataStream addStream(const StringRef &handle, abele_stream_kind kind, const Type &type, std::size_t count)
    {
        DataStream stream;
        stream.stream_ = {toAbele(),
                          abele_graph_add_stream(toAbele(), handle.c_str(), kind, type.toAbele(), count)};
        stream.handle_ = handle;
        stream.kind_ = kind;
        stream.type_ = type;
        stream.count_ = count;
        return stream;
    }

    static std::vector<abele_host_argument> toArguments(ArrayRef<HostFunctionArgument> arguments)
    {
        std::vector<abele_host_argument> result;
        for (const HostFunctionArgument &argument : arguments)
            result.push_back({argument.type.toAbele(), argument.numElements});
        return result;
    }

    void describe(std::ostream &out, abele_graph_format format, const abele::compat::Programs &programs) const
    {
        const auto handles = programs.toAbele();
        std::size_t size = 0;
        const abele::compat::Owned<char> text(
            abele_graph_describe(toAbele(), format, handles.size(), handles.data(), &size));
        for (abele_program *handle : handles)
            abele_program_release(handle);
        out.write(check(text.get()), static_cast<std::streamsize>(size));
    }

    abele::compat::GraphReference graph_;
    Target target_;
    std::shared_ptr<Graph> root_; // of a virtual graph
};

namespace program {

// Writes the program's steps for Graphviz.
inline void dumpProgram(const Graph &graph, const Program &program, std::ostream &out)
{
    graph.outputComputeGraph(out, program);
}

} // namespace program
} // namespace poplar

#endif
