// The host's end of a host function. An exception from it ends the run, and Engine::run throws it.
#ifndef ABELE_POPLAR_HOST_FUNCTION_CALLBACK_HPP
#define ABELE_POPLAR_HOST_FUNCTION_CALLBACK_HPP

#include <abele/engine.h>
#include <poplar/ArrayRef.hpp>
#include <poplar/detail/ownership.hpp>

#include <memory>
#include <utility>

namespace poplar {

class HostCallback {
public:
    virtual ~HostCallback() = default;
    virtual void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) = 0;
};

// A HostCallback, or any function with the same parameters.
class HostCallbackHandle {
public:
    template <class Callback>
    HostCallbackHandle(std::unique_ptr<Callback> callback) : callback_(std::move(callback))
    {
    }

    template <class Callable,
              class = decltype(std::declval<Callable &>()(ArrayRef<const void *>(), ArrayRef<void *>()))>
    HostCallbackHandle(Callable function) : callback_(new Wrapped<Callable>(std::move(function)))
    {
    }

    // Hands the callback over.
    abele_host_callback toAbele() &&
    {
        if (!callback_)
            throw stream_connection_error("a host function cannot be connected to a null callback");
        return {call, abele::compat::deleteContext<HostCallback>, callback_.release()};
    }

private:
    template <class Callable> struct Wrapped final : HostCallback {
        explicit Wrapped(Callable &&callable) : function(std::move(callable)) {}
        void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) override
        {
            function(inputs, outputs);
        }
        Callable function;
    };

    static bool call(void *self, std::size_t inputCount, const void *const *inputs, std::size_t outputCount,
                     void *const *outputs)
    {
        return abele::compat::guarded([=] {
            (*static_cast<HostCallback *>(self))({inputs, inputCount}, {outputs, outputCount});
        });
    }

    std::unique_ptr<HostCallback> callback_;
};

} // namespace poplar

#endif
