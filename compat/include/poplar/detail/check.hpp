// Where the C API's errors become exceptions, and the exceptions of users' callbacks cross C frames.
#ifndef ABELE_POPLAR_DETAIL_CHECK_HPP
#define ABELE_POPLAR_DETAIL_CHECK_HPP

#include <abele/binding.h>
#include <abele/error.h>
#include <poplar/exceptions.hpp>

#include <exception>
#include <utility>

namespace abele {
namespace compat {

// What a callback threw, kept until the C call that it ended has returned.
inline std::exception_ptr &callbackException()
{
    static thread_local std::exception_ptr exception;
    return exception;
}

// Runs a user's callback on behalf of C code. Returns false if it threw.
template <class Action> bool guarded(Action action) noexcept
{
    try {
        action();
        return true;
    } catch (...) {
        callbackException() = std::current_exception();
        return false;
    }
}

// Takes the calling thread's error record and throws it.
[[noreturn]] inline void throwError()
{
    abele_error error;
    abele_error_take(&error);
    std::exception_ptr thrown;
    std::swap(thrown, callbackException());
    if (thrown)
        std::rethrow_exception(thrown);

    switch (error.code) {
    case ABELE_ERROR_ARGUMENT:
        throw poplar::graph_object_creation_error(error.message);
    case ABELE_ERROR_INDEX:
        throw poplar::index_error(error.message);
    case ABELE_ERROR_SHAPE:
        throw poplar::tensor_creation_error(error.message);
    case ABELE_ERROR_TYPE:
        throw poplar::type_error(error.message);
    case ABELE_ERROR_OVERFLOW:
        throw poplar::overflow_error(error.message);
    case ABELE_ERROR_TARGET:
        throw poplar::invalid_machine_model(error.message);
    case ABELE_ERROR_MAPPING:
        throw poplar::invalid_tile_mapping(error.message);
    case ABELE_ERROR_UNKNOWN_VERTEX:
        throw poplar::unknown_vertex_type(error.message);
    case ABELE_ERROR_UNKNOWN_FIELD:
        throw poplar::unknown_field(error.message);
    case ABELE_ERROR_CONNECTION:
        throw poplar::graph_connection_error(error.message);
    case ABELE_ERROR_WRITE_CONFLICT:
        throw poplar::graph_cycle_error(error.message);
    case ABELE_ERROR_PROGRAM:
        throw poplar::control_program_error(error.message);
    case ABELE_ERROR_REPLICATION:
        throw poplar::graph_replication_error(error.message);
    case ABELE_ERROR_CODELET:
        throw poplar::graph_program_compilation_error(error.message);
    case ABELE_ERROR_LINK:
        throw poplar::link_error(error.message);
    case ABELE_ERROR_FILE:
        throw poplar::file_load_error(error.message);
    case ABELE_ERROR_MEMORY:
        throw poplar::graph_memory_allocation_error(error.message);
    case ABELE_ERROR_OPTION:
        throw poplar::invalid_option(error.message);
    case ABELE_ERROR_STREAM:
        throw poplar::stream_connection_error(error.message);
    case ABELE_ERROR_RUNTIME:
    case ABELE_ERROR_CALLBACK:
        throw poplar::application_runtime_error(error.message);
    default:
        throw poplar::poplar_error(error.message);
    }
}

// Passes on the result of a C call, or throws its error.
template <class Result> Result check(Result result)
{
    if (!result)
        throwError();
    return result;
}

inline std::size_t checkCount(std::ptrdiff_t count)
{
    check(count >= 0);
    return static_cast<std::size_t>(count);
}

// Passes on the handle inside a C++ object. If there is none it records why, and the C call that is given
// the null handle fails with that record. Throwing here would leak references among that call's arguments.
template <class Handle> Handle *given(Handle *handle, const char *className) noexcept
{
    if (!handle)
        abele_error_raise(ABELE_ERROR_ARGUMENT,
                          "a default-constructed or moved-from %s was used; assign it first", className);
    return handle;
}

} // namespace compat
} // namespace abele

#endif
