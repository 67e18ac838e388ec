// Handles for streams and remote buffers. Each remembers how it was declared.
#ifndef ABELE_POPLAR_DATA_STREAM_HPP
#define ABELE_POPLAR_DATA_STREAM_HPP

#include <abele/compat/enumerations.hpp>
#include <poplar/ReplicatedStreamMode.hpp>
#include <poplar/Type.hpp>
#include <poplar/detail/ownership.hpp>

#include <string>

namespace poplar {

class Graph;

namespace graph_parts {
class GraphHost;
} // namespace graph_parts

enum class DataStreamType { HostToDeviceFIFO, DeviceToHostFIFO };
ABELE_PRINTABLE_ENUM(DataStreamType, "HostToDeviceFIFO", "DeviceToHostFIFO")

class DataStream {
public:
    const abele_stream *toAbele() const { return abele::compat::given(stream_.get(), "DataStream"); }

    const std::string &handle() const { return handle_; }
    Type elementType() const { return type_; }
    std::size_t numElements() const { return count_; }
    DataStreamType type() const
    {
        return kind_ == ABELE_STREAM_OUT ? DataStreamType::DeviceToHostFIFO
                                         : DataStreamType::HostToDeviceFIFO;
    }
    ReplicatedStreamMode replicatedMode() const
    {
        return kind_ == ABELE_STREAM_BROADCAST ? ReplicatedStreamMode::BROADCAST
                                               : ReplicatedStreamMode::REPLICATE;
    }

private:
    friend class graph_parts::GraphHost;
    abele::compat::GraphPart<const abele_stream> stream_;
    std::string handle_;
    abele_stream_kind kind_ = ABELE_STREAM_IN;
    Type type_;
    std::size_t count_ = 0;
};

class RemoteBuffer {
public:
    const abele_remote_buffer *toAbele() const { return abele::compat::given(buffer_.get(), "RemoteBuffer"); }

    const std::string &handle() const { return handle_; }
    Type elementType() const { return type_; }
    std::size_t numElements() const { return count_; }
    std::size_t getRepeats() const { return rows_; }

private:
    friend class graph_parts::GraphHost;
    abele::compat::GraphPart<const abele_remote_buffer> buffer_;
    std::string handle_;
    Type type_;
    std::size_t count_ = 0, rows_ = 0;
};

} // namespace poplar

#endif
