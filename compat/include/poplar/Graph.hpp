// The graph: variables and vertices placed on tiles. abele/graph.h gives the meaning of each call.
// The calls on tensors, vertices and the host are in its base classes.
//
// Wherever host values are taken there are three forms: one value, several in braces, and a pointer, array or
// container. A template argument converts the first two to that type. The third keeps its own.
#ifndef ABELE_POPLAR_GRAPH_HPP
#define ABELE_POPLAR_GRAPH_HPP

#include <abele/compat/standard.hpp>
#include <abele/float_mode.h>
#include <poplar/Device.hpp>
#include <poplar/FunctionBufferMappingType.hpp>
#include <poplar/Program.hpp>
#include <poplar/Quarter.hpp>
#include <poplar/SerializationFormat.hpp>
#include <poplar/TypeConversion.hpp>
#include <poplar/detail/graph_host.hpp>
#include <poplar/replication_factor.hpp>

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

class Graph : public graph_parts::GraphHost {
public:
    Graph() = default;
    Graph(Graph &&) = default;
    Graph &operator=(Graph &&) = default;

    Graph(const Target &target, replication_factor replicas = replication_factor(1))
        : Graph(abele_graph_create_replicated(target.toAbele(), replicas.value), target.getTargetType())
    {
        check(abele_graph_saturate_halves(toAbele()));
        if (target.getTargetType() == TargetType::IPU) // hardware has no use for estimates
            check(abele_graph_make_estimates_advisory(toAbele()));
    }

    Graph(const Device &device, replication_factor replicas = replication_factor(1))
        : Graph(device.getTarget(), replicas)
    {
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

    // ---- Functions ----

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
    Graph(abele_graph *graph, TargetType type) { adopt(graph, type); }

    Graph subgraph(abele_graph *graph)
    {
        Graph result(graph, target_.getTargetType());
        result.root_ = root_;
        if (!root_)
            result.root_.reset(new Graph(graph_.share(), target_.getTargetType()));
        return result;
    }

    static void requireBinary(const std::string &call, SerializationFormat format)
    {
        if (format != SerializationFormat::Binary)
            throw poplar_error(call + " has no JSON form; ask for SerializationFormat::Binary");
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
