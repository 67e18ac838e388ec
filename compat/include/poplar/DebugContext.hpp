// Names for variables, compute sets and programs. A child's name is "parent/child", and errors quote it.
#ifndef ABELE_POPLAR_DEBUG_CONTEXT_HPP
#define ABELE_POPLAR_DEBUG_CONTEXT_HPP

#include <abele/compat/enumerations.hpp>
#include <abele/poplar.h>
#include <poplar/ProfileValue.hpp>
#include <poplar/StringRef.hpp>

#include <cstdint>
#include <string>

namespace abele {
namespace compat {

// What Poplar's three kinds of debug object have in common.
class Path {
public:
    const std::string &getPathName() const { return path_; }

    // As the C API takes a name.
    const char *toAbele() const { return path_.empty() ? nullptr : path_.c_str(); }

protected:
    explicit Path(std::string name, std::uint64_t id = 0) : path_(std::move(name)), id_(id) {}
    Path(const Path &parent, const std::string &name)
        : path_(parent.path_.empty() || name.empty() ? parent.path_ + name : parent.path_ + '/' + name),
          nameStart_(name.empty() ? parent.nameStart_ : path_.size() - name.size()), id_(parent.id_)
    {
    }

    std::string path_;
    std::size_t nameStart_ = 0; // of the last part, unless a DebugInfo has taken that
    std::uint64_t id_;          // of the nearest DebugInfo above
};

} // namespace compat
} // namespace abele

namespace poplar {

class SourceLocation {
public:
    constexpr SourceLocation() = default;
    constexpr SourceLocation(const char *function, const char *file, unsigned line)
        : function_(function), file_(file), line_(line)
    {
    }

    static constexpr SourceLocation Current(const char *function = __builtin_FUNCTION(),
                                            const char *file = __builtin_FILE(),
                                            unsigned line = __builtin_LINE())
    {
        return {function, file, line};
    }

    constexpr const char *getFunctionName() const { return function_; }
    constexpr const char *getFileName() const { return file_; }
    constexpr unsigned getLineNumber() const { return line_; }
    constexpr bool isValid() const { return line_ != 0; }

private:
    const char *function_ = "", *file_ = "";
    unsigned line_ = 0;
};

using DebugId = std::uint64_t;

class DebugNameAndId : public abele::compat::Path {
public:
    DebugNameAndId() : Path("") {}
    DebugNameAndId(const char *name) : Path(name ? name : "") {}
    DebugNameAndId(std::string name, DebugId id = 0) : Path(std::move(name), id) {}
    DebugNameAndId(const std::string &name, DebugId id, const std::string &parentPath)
        : DebugNameAndId(DebugNameAndId(parentPath, id), name)
    {
    }
    DebugNameAndId(const Path &parent, const std::string &name = "") : Path(parent, name) {}

    template <class Id, abele::compat::If<std::is_integral<Id>::value> = 0>
    DebugNameAndId(Id id) : Path("", static_cast<DebugId>(id))
    {
    }
};

class DebugContext : public abele::compat::Path {
public:
    DebugContext(SourceLocation location = SourceLocation::Current()) : Path(""), location_(location) {}
    DebugContext(const char *name, SourceLocation location = SourceLocation::Current())
        : Path(name ? name : ""), location_(location)
    {
    }
    DebugContext(std::string name, SourceLocation location = SourceLocation::Current())
        : Path(std::move(name)), location_(location)
    {
    }
    DebugContext(const Path &parent, SourceLocation location = SourceLocation::Current())
        : Path(parent), location_(location)
    {
    }
    DebugContext(const DebugNameAndId &parent, const std::string &name,
                 SourceLocation location = SourceLocation::Current())
        : Path(parent, name), location_(location)
    {
    }

private:
    friend class DebugInfo;
    SourceLocation location_;
};

enum class DebugSerializationFormat { JSON, CBOR };
ABELE_PRINTABLE_ENUM(DebugSerializationFormat, "JSON", "CBOR")

// A context of the debug file (see abele/poplar.h), which ends when this and its copies are destroyed.
class DebugInfo : public abele::compat::Path {
public:
    DebugInfo(const DebugContext &context, const std::string &layer) : Path(context)
    {
        const SourceLocation &at = context.location_;
        const abele_debug_origin origin = {sizeof origin,      abele_debug_next_id(), id_,
                                           &path_[nameStart_], layer.c_str(),         at.getFunctionName(),
                                           at.getFileName(),   at.getLineNumber()};
        if (abele_debug_context *begun = abele_debug_begin(&origin))
            recorded_.reset(begun, abele_debug_end);
        id_ = origin.id;
        nameStart_ = path_.size();
    }

    virtual ~DebugInfo() = default;

    DebugId getId() const { return id_; }

    // Returns false if no debug file was open when this was made.
    bool setValue(const std::string &name, const ProfileValue &value)
    {
        return recorded_ &&
               abele::compat::check(abele_debug_set(recorded_.get(), name.c_str(), value.toAbele()));
    }

    static void initializeStreamer(const std::string &path,
                                   const DebugSerializationFormat &format = DebugSerializationFormat::CBOR)
    {
        if (format != DebugSerializationFormat::JSON)
            throw poplar_error("the debug file '" + path +
                               "' cannot be CBOR; ask for DebugSerializationFormat::JSON");
        abele::compat::check(abele_debug_open(path.c_str()));
    }

    static void closeStreamer() { abele::compat::check(abele_debug_close()); }

private:
    std::shared_ptr<abele_debug_context> recorded_;
};

} // namespace poplar

#endif
