// What a PopEF file says about an executable and its tensors. abele/popef.h describes the file.
#ifndef ABELE_POPEF_TYPES_HPP
#define ABELE_POPEF_TYPES_HPP

#include <abele/popef.h>
#include <poplar/Graph.hpp>

namespace popef {

// Files hold these numbers.
enum class DataType { BOOL, F16, F32, S8, U8, S16, U16, S32, U32, S64, U64, F64, F8143, F8152 };
enum class TensorType { INPUT, OUTPUT, UNKNOWN };
ABELE_PRINTABLE_ENUM(DataType, "BOOL", "F16", "F32", "S8", "U8", "S16", "U16", "S32", "U32", "S64", "U64",
                     "F64", "F8143", "F8152")
ABELE_PRINTABLE_ENUM(TensorType, "INPUT", "OUTPUT", "UNKNOWN")

inline std::size_t sizeOfDataType(DataType type)
{
    return std::array<std::size_t, 14>{{1, 2, 4, 1, 1, 2, 2, 4, 4, 8, 8, 8, 1, 1}}.at(
        static_cast<std::size_t>(type));
}

// A member, with name() to read or change it and setter() to replace it.
#define ABELE_PROPERTY(Type, name, setter)                                                                   \
private:                                                                                                     \
    Type name##_ = {};                                                                                       \
                                                                                                             \
public:                                                                                                      \
    auto name() const->const decltype(name##_) &                                                             \
    {                                                                                                        \
        return name##_;                                                                                      \
    }                                                                                                        \
    auto name()->decltype(name##_) &                                                                         \
    {                                                                                                        \
        return name##_;                                                                                      \
    }                                                                                                        \
    void setter(Type value)                                                                                  \
    {                                                                                                        \
        name##_ = std::move(value);                                                                          \
    }

class TensorInfo {
    ABELE_PROPERTY(DataType, dataType, setDataType)
    ABELE_PROPERTY(std::vector<std::int64_t>, shape, setShape)

    std::int64_t numElements() const { return bytesAt(1); }
    std::int64_t sizeInBytes() const { return bytesAt(sizeOfDataType(dataType_)); }

    friend bool operator==(const TensorInfo &a, const TensorInfo &b)
    {
        return a.dataType_ == b.dataType_ && a.shape_ == b.shape_;
    }
    friend bool operator!=(const TensorInfo &a, const TensorInfo &b) { return !(a == b); }

private:
    std::int64_t bytesAt(std::size_t each) const
    {
        return static_cast<std::int64_t>(
            abele::compat::checkCount(abele_blob_tensor_bytes(each, shape_.size(), shape_.data())));
    }
};

class TensorDataInfo {
    ABELE_PROPERTY(std::string, name, setName)
    ABELE_PROPERTY(TensorInfo, tensorInfo, setTensorInfo)
};

class Option {
    ABELE_PROPERTY(std::string, name, setName)
    ABELE_PROPERTY(std::string, value, setValue)

    Option() = default;
    Option(std::string key, std::string text) : name_(std::move(key)), value_(std::move(text)) {}
};

// The programs to run before, for and after the work.
class ProgramFlow {
public:
    using ProgramIndexType = std::uint32_t;

    ABELE_PROPERTY(std::vector<ProgramIndexType>, load, setLoad)
    ABELE_PROPERTY(std::vector<ProgramIndexType>, main, setMain)
    ABELE_PROPERTY(std::vector<ProgramIndexType>, save, setSave)
};

// A tensor that the host feeds or receives, and the stream that carries it.
class Anchor {
    ABELE_PROPERTY(std::string, name, setName)
    ABELE_PROPERTY(std::string, handle, setHandle)
    ABELE_PROPERTY(TensorInfo, tensorInfo, setTensorInfo)
    ABELE_PROPERTY(bool, isPerReplica, setIsPerReplica)
    ABELE_PROPERTY(TensorType, type, setType)
    ABELE_PROPERTY(std::vector<ProgramFlow::ProgramIndexType>, programs, setPrograms)
};

class Metadata {
    using ProgramNames = std::unordered_map<ProgramFlow::ProgramIndexType, std::string>;

    ABELE_PROPERTY(std::string, executable, setExecutable)
    ABELE_PROPERTY(std::string, seedHandle, setSeedHandle)
    ABELE_PROPERTY(std::int64_t, replicationFactor, setReplicationFactor)
    ABELE_PROPERTY(std::int64_t, numIpus, setNumIpus)
    ABELE_PROPERTY(std::int64_t, ipuVersion, setIpuVersion)
    ABELE_PROPERTY(std::int64_t, numProcesses, setNumProcesses)
    ABELE_PROPERTY(std::int64_t, deviceIterations, setDeviceIterations)
    ABELE_PROPERTY(bool, isPOD, setIsPOD)
    ABELE_PROPERTY(bool, isInference, setIsInference)
    ABELE_PROPERTY(std::vector<Option>, engineOptions, setEngineOptions)
    ABELE_PROPERTY(std::vector<Option>, deviceOptions, setDeviceOptions)
    ABELE_PROPERTY(std::vector<Anchor>, anchors, setAnchors)
    ABELE_PROPERTY(ProgramFlow, programFlow, setProgramFlow)
    ABELE_PROPERTY(ProgramNames, programsMap, setProgramsMap)
};

#undef ABELE_PROPERTY

} // namespace popef

#endif
