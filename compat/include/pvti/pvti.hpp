// Host tracepoints, which land in the trace of a profile. See abele/profile.h.
#ifndef ABELE_PVTI_PVTI_HPP
#define ABELE_PVTI_PVTI_HPP

#include <abele/compat/standard.hpp>
#include <abele/profile.h>

namespace pvti {

struct TraceChannel {
    TraceChannel(std::string channelName, bool isEnabled = true)
        : name(std::move(channelName)), enabled(isEnabled)
    {
    }
    TraceChannel(const char *channelName, bool isEnabled = true) : name(channelName), enabled(isEnabled) {}

    std::string name;
    bool enabled;
};

inline void enableTraceChannel(TraceChannel *channel)
{
    channel->enabled = true;
}
inline void disableTraceChannel(TraceChannel *channel)
{
    channel->enabled = false;
}
inline bool checkTraceChannel(const TraceChannel *channel)
{
    return !channel || channel->enabled;
}

// Details of a tracepoint. The trace keeps only labels.
class Metadata {
public:
    Metadata() = default;
    Metadata(const char *) {}
    Metadata(const std::string &) {}
};

inline Metadata createJsonMetadata(const std::string &json)
{
    return json;
}

class Tracepoint {
public:
    Tracepoint(const TraceChannel *channel, std::string label, const Metadata * = nullptr)
        : channel_(nameOf(channel), checkTraceChannel(channel)), label_(std::move(label))
    {
        begin(&channel_, label_);
    }

    Tracepoint(const TraceChannel *channel, const char *label, std::size_t length, const Metadata * = nullptr)
        : Tracepoint(channel, std::string(label, length))
    {
    }

    Tracepoint(const Tracepoint &) = delete;
    Tracepoint &operator=(const Tracepoint &) = delete;
    virtual ~Tracepoint() { end(&channel_, label_); }

    static void begin(const TraceChannel *channel, const std::string &label, const Metadata * = nullptr)
    {
        if (checkTraceChannel(channel))
            abele_trace_begin(nameOf(channel), label.c_str());
    }

    static void end(const TraceChannel *channel, const std::string &label, const Metadata * = nullptr)
    {
        if (checkTraceChannel(channel))
            abele_trace_end(nameOf(channel), label.c_str());
    }

    static void event(const TraceChannel *channel, const std::string &label, const Metadata * = nullptr)
    {
        begin(channel, label);
        end(channel, label);
    }

private:
    static const char *nameOf(const TraceChannel *channel) { return channel ? channel->name.c_str() : ""; }

    TraceChannel channel_; // as it was at the beginning
    std::string label_;
};

class Series {
public:
    Series() = default;
    Series(std::string graph, std::string name) : graph_(std::move(graph)), name_(std::move(name)) {}

    void add(double value) { abele_trace_value(graph_.c_str(), name_.c_str(), value); }

private:
    std::string graph_, name_;
};

class Graph {
public:
    Graph(const std::string &title, const std::string &unit = "")
        : title_(unit.empty() ? title : title + " (" + unit + ")")
    {
    }

    Series addSeries(const std::string &name) { return {title_, name}; }

private:
    std::string title_;
};

} // namespace pvti

#endif
