// Graph's codelets, compute sets and vertices.
#ifndef ABELE_POPLAR_DETAIL_GRAPH_VERTICES_HPP
#define ABELE_POPLAR_DETAIL_GRAPH_VERTICES_HPP

#include <abele/codelet.h>
#include <poplar/CodeletFileType.hpp>
#include <poplar/GraphElements.hpp>
#include <poplar/PerfEstimateFunc.hpp>
#include <poplar/detail/graph_tensors.hpp>

namespace poplar {
namespace graph_parts {

class GraphVertices : public GraphTensors {
public:
    using GraphTensors::setInitialValue;
    using GraphTensors::setInitialValueHalf;
    using GraphTensors::setTileMapping;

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
        friend class GraphVertices;
        using Connector = std::function<void(GraphVertices &, const FieldRef &)>;

        template <class Source> static Connector connector(const Source &source)
        {
            return [source](GraphVertices &graph, const FieldRef &to) { graph.connect(to, source); };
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

    void setTileMapping(const VertexRef &vertex, unsigned tile)
    {
        check(abele_graph_map_vertex(toAbele(), vertex.toAbele(), tile));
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
};

} // namespace graph_parts
} // namespace poplar

#endif
