// The host's end of a stream. abele_stream_callback says when each function is called.
// An exception from any of them ends the run, and Engine::run throws it.
#ifndef ABELE_POPLAR_STREAM_CALLBACK_HPP
#define ABELE_POPLAR_STREAM_CALLBACK_HPP

#include <abele/engine.h>
#include <poplar/detail/ownership.hpp>

#include <memory>
#include <utility>

namespace poplar {

class StreamCallback {
public:
    enum class Result { Success, NotAvailable };

    virtual ~StreamCallback() = default;
    virtual void fetch(void *data) = 0;
    virtual Result prefetch(void * /* data */) { return Result::NotAvailable; }
    virtual void complete() {}
    virtual void invalidatePrefetched() {}
};

class LegacyStreamCallback : public StreamCallback {};

// A StreamCallback, or any function of a `void *`, which then serves as `fetch`.
class StreamCallbackHandle {
public:
    template <class Callback>
    StreamCallbackHandle(std::unique_ptr<Callback> callback) : callback_(std::move(callback))
    {
    }

    template <class Fetch, class = decltype(std::declval<Fetch &>()(std::declval<void *>()))>
    StreamCallbackHandle(Fetch fetch) : callback_(new FetchOnly<Fetch>(std::move(fetch)))
    {
    }

    // Hands the callback over.
    abele_stream_callback toAbele() &&
    {
        if (!callback_)
            throw stream_connection_error("a stream cannot be connected to a null callback");
        return {fetch,
                prefetch,
                complete,
                [](void *self) {
                    return abele::compat::guarded([=] { of(self).callback->invalidatePrefetched(); });
                },
                abele::compat::deleteContext<Connection>,
                new Connection{std::move(callback_), nullptr, nullptr}};
    }

private:
    template <class Fetch> struct FetchOnly final : StreamCallback {
        explicit FetchOnly(Fetch &&callable) : function(std::move(callable)) {}
        void fetch(void *data) override { function(data); }
        Fetch function;
    };

    // What a prefetch throws on a callback thread is thrown again in place of the fetch that then follows.
    struct Connection {
        std::unique_ptr<StreamCallback> callback;
        const std::exception_ptr *slotOfRun; // callbackException() on the thread that runs the engine
        std::exception_ptr deferred;
    };

    static Connection &of(void *self) { return *static_cast<Connection *>(self); }

    static bool fetch(void *self, void *data)
    {
        if (!of(self).deferred)
            return abele::compat::guarded([=] { of(self).callback->fetch(data); });
        abele::compat::callbackException() = of(self).deferred;
        of(self).deferred = nullptr;
        return false;
    }

    static bool complete(void *self)
    {
        of(self).slotOfRun = &abele::compat::callbackException();
        return abele::compat::guarded([=] { of(self).callback->complete(); });
    }

    static abele_prefetch_result prefetch(void *self, void *data)
    {
        auto result = StreamCallback::Result::NotAvailable;
        if (!abele::compat::guarded([&] { result = of(self).callback->prefetch(data); })) {
            if (of(self).slotOfRun == &abele::compat::callbackException())
                return ABELE_PREFETCH_FAILED;
            std::swap(of(self).deferred, abele::compat::callbackException());
        }
        return result == StreamCallback::Result::Success ? ABELE_PREFETCH_DONE : ABELE_PREFETCH_NOT_READY;
    }

    std::unique_ptr<StreamCallback> callback_;
};

} // namespace poplar

#endif
