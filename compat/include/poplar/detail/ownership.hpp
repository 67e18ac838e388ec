// C++ owners for what the C API hands out.
#ifndef ABELE_POPLAR_DETAIL_OWNERSHIP_HPP
#define ABELE_POPLAR_DETAIL_OWNERSHIP_HPP

#include <abele/executable.h>
#include <abele/graph.h>
#include <abele/program.h>
#include <poplar/detail/check.hpp>

#include <memory>
#include <string>

namespace abele {
namespace compat {

// One reference to a reference-counted object, or none.
template <class Object, Object *(*retain)(Object *), void (*release)(Object *)> class Reference {
public:
    Reference() = default;
    explicit Reference(Object *owned) noexcept : object_(owned) {}
    Reference(const Reference &other) noexcept : object_(other.share()) {}
    Reference(Reference &&other) noexcept : object_(other.take()) {}
    ~Reference() { release(object_); }

    Reference &operator=(Reference other) noexcept
    {
        std::swap(object_, other.object_);
        return *this;
    }

    Object *get() const noexcept { return object_; }

    // A new reference, for a call that takes one over.
    Object *share() const noexcept { return retain(object_); }

    // This reference, for a call that takes one over.
    Object *take() noexcept
    {
        Object *taken = object_;
        object_ = nullptr;
        return taken;
    }

    // For a call that replaces the reference.
    Object **slot() noexcept { return &object_; }

private:
    Object *object_ = nullptr;
};

using GraphReference = Reference<abele_graph, abele_graph_retain, abele_graph_release>;
using ProgramReference = Reference<abele_program, abele_program_retain, abele_program_release>;
using ExecutableReference = Reference<abele_executable, abele_executable_retain, abele_executable_release>;

// Something that belongs to a graph, and keeps the graph alive.
template <class Object> class GraphPart {
public:
    GraphPart() = default;
    GraphPart(abele_graph *graph, Object *object) : object_(check(object)), graph_(abele_graph_retain(graph))
    {
    }

    Object *get() const noexcept { return graph_.get() ? object_ : nullptr; }

private:
    Object *object_ = nullptr;
    GraphReference graph_;
};

// An array that is to be freed with abele_free.
template <class Item> class Owned {
public:
    explicit Owned(Item *items = nullptr) noexcept : items_(items) {}
    Owned(const Owned &) = delete;
    Owned &operator=(const Owned &) = delete;
    ~Owned() { abele_free(items_); }

    Item *get() const noexcept { return items_; }
    Item &operator[](std::size_t index) const noexcept { return items_[index]; }
    Item **slot() noexcept { return &items_; }

private:
    Item *items_;
};

inline std::string takeText(char *text)
{
    return Owned<char>(check(text)).get();
}

// The `destroy` of a callback whose context came from `new`.
template <class Context> void deleteContext(void *context)
{
    delete static_cast<Context *>(context);
}

} // namespace compat
} // namespace abele

#endif
