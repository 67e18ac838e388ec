// Names for variables, compute sets and programs. A child's name is "parent/child", and errors quote it.
#ifndef ABELE_POPLAR_DEBUG_CONTEXT_HPP
#define ABELE_POPLAR_DEBUG_CONTEXT_HPP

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
    explicit Path(std::string name) : path_(std::move(name)) {}
    Path(const Path &parent, const std::string &name)
        : path_(parent.path_.empty() || name.empty() ? parent.path_ + name : parent.path_ + '/' + name)
    {
    }

private:
    std::string path_;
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

class DebugContext : public abele::compat::Path {
public:
    DebugContext(SourceLocation = {}) : Path("") {}
    DebugContext(const char *name, SourceLocation = {}) : Path(name ? name : "") {}
    DebugContext(std::string name, SourceLocation = {}) : Path(std::move(name)) {}
    DebugContext(const Path &parent, SourceLocation = {}) : Path(parent) {}
    DebugContext(const Path &parent, const std::string &name, SourceLocation = {}) : Path(parent, name) {}
};

using DebugId = std::uint64_t;

class DebugNameAndId : public abele::compat::Path {
public:
    DebugNameAndId() : Path("") {}
    DebugNameAndId(const char *name) : Path(name ? name : "") {}
    DebugNameAndId(std::string name, DebugId = 0) : Path(std::move(name)) {}
    DebugNameAndId(const Path &parent, const std::string &name = "") : Path(parent, name) {}
};

class DebugInfo : public abele::compat::Path {
public:
    DebugInfo(const DebugContext &context, const std::string & /* layer */) : Path(context) {}
    virtual ~DebugInfo() = default;

    DebugId getId() const { return id_; }

    // Returns false: the values are for a debug file that Abele does not write.
    bool setValue(const std::string & /* name */, const ProfileValue &) { return false; }

private:
    static DebugId nextId()
    {
        static std::atomic<DebugId> last(0);
        return ++last;
    }

    DebugId id_ = nextId();
};

} // namespace poplar

#endif
