// Host tracepoints, which land in the trace of a profile. See abele/profile.h.
#ifndef ABELE_PVTI_PVTI_HPP
#define ABELE_PVTI_PVTI_HPP

#include <abele/profile.h>

#include <string>
#include <utility>

namespace pvti {

struct TraceChannel {
    TraceChannel(std::string channelName) : name(std::move(channelName)) {}
    TraceChannel(const char *channelName) : TraceChannel(std::string(channelName)) {}

    std::string name;
};

class Tracepoint {
public:
    Tracepoint(const TraceChannel *channel, std::string label)
        : channel_(nameOf(channel)), label_(std::move(label))
    {
        abele_trace_begin(channel_.c_str(), label_.c_str());
    }

    Tracepoint(const TraceChannel *channel, const char *label, std::size_t length)
        : Tracepoint(channel, std::string(label, length))
    {
    }

    Tracepoint(const Tracepoint &) = delete;
    Tracepoint &operator=(const Tracepoint &) = delete;
    ~Tracepoint() { abele_trace_end(channel_.c_str(), label_.c_str()); }

    static void begin(const TraceChannel *channel, const std::string &label)
    {
        abele_trace_begin(nameOf(channel), label.c_str());
    }

    static void end(const TraceChannel *channel, const std::string &label)
    {
        abele_trace_end(nameOf(channel), label.c_str());
    }

    static void event(const TraceChannel *channel, const std::string &label)
    {
        begin(channel, label);
        end(channel, label);
    }

private:
    static const char *nameOf(const TraceChannel *channel) { return channel ? channel->name.c_str() : ""; }

    std::string channel_, label_;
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
