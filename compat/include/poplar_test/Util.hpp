// What tests use to move tensors to and from the host. It takes Boost's optionals and arrays without
// including Boost.
#ifndef ABELE_POPLAR_TEST_UTIL_HPP
#define ABELE_POPLAR_TEST_UTIL_HPP

#include <abele/quarter.h>
#include <poplar/Engine.hpp>
#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplar/Quarter.hpp>
#include <poplar/TypeConversion.hpp>

#include <mutex>

namespace abele {
namespace compat {

// A Sequence, an optional reference to one, or none.
class OptionalSteps {
public:
    OptionalSteps() = default;
    OptionalSteps(poplar::program::Sequence &steps) : steps_(&steps) {}
    template <class Optional, If<!std::is_base_of<poplar::program::Sequence, Optional>::value> = 0>
    OptionalSteps(const Optional &steps) : steps_(heldBy(steps, 0))
    {
    }

    poplar::program::Sequence *get() const { return steps_; }

private:
    template <class Optional> static auto heldBy(const Optional &steps, int) -> decltype(&*steps)
    {
        return steps ? &*steps : nullptr;
    }
    template <class None, If<std::is_empty<None>::value> = 0>
    static poplar::program::Sequence *heldBy(const None &, long)
    {
        return nullptr;
    }

    poplar::program::Sequence *steps_ = nullptr;
};

// The FP8 metadata that goes with a host buffer, a byte for each replica. Callers make buffers with no room
// for it, so it is kept by their addresses. It is empty for a buffer that has had none.
inline std::vector<unsigned char> &metadataBeside(const void *buffer)
{
    static std::mutex lock;
    static std::map<const void *, std::vector<unsigned char>> all;
    const std::lock_guard<std::mutex> held(lock);
    return all[buffer];
}

// Without metadata, quarters go as their bytes.
inline abele_type storedType(const poplar::Type &type)
{
    return type.requiresMetadata() ? ABELE_UINT8 : type.toAbele();
}

template <class Array> auto lengthOf(const Array &array, int) -> decltype(array.num_elements())
{
    return array.num_elements();
}
template <class T> std::size_t lengthOf(const std::vector<T> &array, long)
{
    return array.size();
}

// For a vector or a Boost multi_array.
template <class Array>
using IfHostArray = If<sizeof(lengthOf(std::declval<Array &>(), 0), *std::declval<Array &>().data()) != 0 &&
                       HasDeviceType<ElementOf<Array>>::value>;

} // namespace compat
} // namespace abele

namespace poplar_test {

struct HostMemory {
    HostMemory(void *first = nullptr, std::size_t bytes = 0) : data(static_cast<char *>(first)), size(bytes)
    {
    }
    char *data;
    std::size_t size;
};

using StreamMap = std::vector<std::pair<std::string, HostMemory>>;

// Zeros, with room for every replica's elements.
inline std::unique_ptr<char[]> allocateHostMemoryForTensor(const poplar::Target &target,
                                                           const poplar::Tensor &tensor, unsigned replicas,
                                                           std::size_t &bytes)
{
    bytes = tensor.numElements() * target.getTypeSize(tensor.elementType()) * replicas;
    std::unique_ptr<char[]> buffer(new char[bytes]());
    if (tensor.elementType().requiresMetadata()) // a buffer that is gone may have had this address
        abele::compat::metadataBeside(buffer.get()).clear();
    return buffer;
}

inline std::unique_ptr<char[]> allocateHostMemoryForTensor(const poplar::Target &target,
                                                           const poplar::Tensor &tensor, unsigned replicas)
{
    std::size_t bytes = 0;
    return allocateHostMemoryForTensor(target, tensor, replicas, bytes);
}

// Also adds the copies between it and the tensor, with any metadata, and lists their streams.
inline std::unique_ptr<char[]> allocateHostMemoryForTensor(const poplar::Tensor &tensor,
                                                           const std::string &name, poplar::Graph &graph,
                                                           abele::compat::OptionalSteps upload,
                                                           abele::compat::OptionalSteps download,
                                                           StreamMap &streams)
{
    const auto connect = [&](const poplar::Tensor &part, const std::string &stem, HostMemory memory,
                             bool uploads) {
        if (download.get()) {
            streams.emplace_back(stem + "_download", memory);
            download.get()->add(poplar::program::Copy(
                part,
                graph.addDeviceToHostFIFO(streams.back().first, part.elementType(), part.numElements())));
        }
        if (upload.get() && uploads) {
            streams.emplace_back(stem + "_upload", memory);
            upload.get()->add(poplar::program::Copy(
                graph.addHostToDeviceFIFO(streams.back().first, part.elementType(), part.numElements()),
                part));
        }
    };
    std::size_t bytes = 0;
    auto buffer = allocateHostMemoryForTensor(graph.getTarget(), tensor, graph.getReplicationFactor(), bytes);
    connect(tensor, name, {buffer.get(), bytes}, true);
    if (tensor.hasMetadata()) {
        std::vector<unsigned char> &metadata = abele::compat::metadataBeside(buffer.get());
        metadata.assign(graph.getReplicationFactor(), 0);
        connect(tensor.getMetadata(), name + "/metadata", {metadata.data(), metadata.size()},
                !tensor.getMetadata().containsConstant());
    }
    return buffer;
}

inline void attachStreams(poplar::Engine &engine, const StreamMap &streams)
{
    for (const auto &stream : streams)
        engine.connectStream(stream.first, stream.second.data, stream.second.data + stream.second.size);
}

// ---- From host numbers to a buffer of elements ----

template <class T>
void copy(const poplar::Target &, const T *from, std::size_t count, const poplar::Type &type, void *to)
{
    abele::compat::check(abele_type_convert_saturating(abele::compat::storedType(type), to,
                                                       abele::compat::typeOf<T>(), from, count));
}

template <class T>
void copy(const poplar::Target &target, const T *from, std::size_t count, const poplar::Type &type,
          const poplar::QuarterMetadata &metadata, void *to)
{
    if (!type.requiresMetadata())
        return copy(target, from, count, type, to);
    abele::compat::check(
        abele_quarter_encode(to, metadata.getBinary(), false, abele::compat::typeOf<T>(), from, count));
    std::vector<unsigned char> &beside = abele::compat::metadataBeside(to);
    beside.assign(std::max<std::size_t>(beside.size(), 1), metadata.getBinary());
}

template <class Array, abele::compat::IfHostArray<Array> = 0>
void copy(const poplar::Target &target, const Array &from, const poplar::Type &type, void *to)
{
    copy(target, from.data(), abele::compat::lengthOf(from, 0), type, to);
}

template <class Array, abele::compat::IfHostArray<Array> = 0>
void copy(const poplar::Target &target, const Array &from, const poplar::Type &type,
          const poplar::QuarterMetadata &metadata, void *to)
{
    copy(target, from.data(), abele::compat::lengthOf(from, 0), type, metadata, to);
}

// ---- And back ----

template <class T>
void copy(const poplar::Target &, const poplar::Type &type, const void *from, T *to, std::size_t count)
{
    abele::compat::check(
        abele_type_convert(abele::compat::typeOf<T>(), to, abele::compat::storedType(type), from, count));
}

// Sets `metadata` to the buffer's. If that has had none, it is used as it is.
template <class T>
void copy(const poplar::Target &target, const poplar::Type &type, poplar::QuarterMetadata &metadata,
          const void *from, T *to, std::size_t count)
{
    if (!type.requiresMetadata())
        return copy(target, type, from, to, count);
    if (!abele::compat::metadataBeside(from).empty())
        metadata = poplar::QuarterMetadata(abele::compat::metadataBeside(from).front());
    abele::compat::check(
        abele_quarter_decode(abele::compat::typeOf<T>(), to, metadata.getBinary(), from, count));
}

template <class Array, abele::compat::IfHostArray<typename std::remove_reference<Array>::type> = 0>
void copy(const poplar::Target &target, const poplar::Type &type, const void *from, Array &&to)
{
    copy(target, type, from, to.data(), abele::compat::lengthOf(to, 0));
}

template <class Array, abele::compat::IfHostArray<typename std::remove_reference<Array>::type> = 0>
void copy(const poplar::Target &target, const poplar::Type &type, poplar::QuarterMetadata &metadata,
          const void *from, Array &&to)
{
    copy(target, type, metadata, from, to.data(), abele::compat::lengthOf(to, 0));
}

// ---- Both ways, between several multi_arrays and a buffer for each ----

template <class T, std::size_t rank, template <class, std::size_t, class> class Array, class Allocator>
void copy(const poplar::Target &target, const poplar::Type &type,
          const std::vector<Array<T, rank, Allocator>> &from, const std::vector<std::unique_ptr<char[]>> &to)
{
    for (std::size_t i = 0; i < from.size(); ++i)
        copy(target, from[i], type, to.at(i).get());
}

template <class T, std::size_t rank, template <class, std::size_t, class> class Array, class Allocator>
void copy(const poplar::Target &target, const poplar::Type &type,
          const std::vector<std::unique_ptr<char[]>> &from, std::vector<Array<T, rank, Allocator>> &to)
{
    for (std::size_t i = 0; i < from.size(); ++i)
        copy(target, type, from[i].get(), to.at(i));
}

} // namespace poplar_test

#endif
