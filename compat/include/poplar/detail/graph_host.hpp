// Graph's links with the host. Options and flags here tune an IPU's transfers, and change no value.
#ifndef ABELE_POPLAR_DETAIL_GRAPH_HOST_HPP
#define ABELE_POPLAR_DETAIL_GRAPH_HOST_HPP

#include <abele/poplar.h>
#include <poplar/DataStream.hpp>
#include <poplar/OptionFlags.hpp>
#include <poplar/detail/graph_vertices.hpp>
#include <poplar/detail/option_tables.hpp>

namespace poplar {
namespace graph_parts {

class GraphHost : public GraphVertices {
public:
    void createHostRead(const StringRef &handle, const Tensor &tensor, bool /* rearrangeOnHost */ = false)
    {
        check(abele_graph_add_host_read(toAbele(), handle.c_str(), tensor.toAbele()));
        check(abele_graph_add_host_metadata(toAbele(), handle.c_str(), tensor.toAbele(), false));
    }

    void createHostWrite(const StringRef &handle, const Tensor &tensor, bool /* rearrangeOnHost */ = false)
    {
        check(abele_graph_add_host_write(toAbele(), handle.c_str(), tensor.toAbele()));
        check(abele_graph_add_host_metadata(toAbele(), handle.c_str(), tensor.toAbele(), true));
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

private:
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
};

} // namespace graph_parts
} // namespace poplar

#endif
