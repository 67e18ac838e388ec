// Host trace points. As in the SDK they record nothing unless PVTI_OPTIONS is set. Abele writes no such
// trace even then, and says so once.
#ifndef ABELE_PVTI_PVTI_HPP
#define ABELE_PVTI_PVTI_HPP

#include <abele/error.h>

#include <cstdlib>
#include <string>

namespace pvti {

struct TraceChannel {
    TraceChannel(std::string channelName) : name(std::move(channelName))
    {
        if (std::getenv("PVTI_OPTIONS"))
            abele_warn_once("PVTI_OPTIONS is set, but Abele writes no PVTI trace");
    }

    TraceChannel(const char *channelName) : TraceChannel(std::string(channelName)) {}

    std::string name;
};

class Tracepoint {
public:
    Tracepoint(const TraceChannel *, const std::string & /* label */) {}

    static void begin(const TraceChannel *, const std::string & /* label */) {}
    static void end(const TraceChannel *, const std::string & /* label */) {}
    static void event(const TraceChannel *, const std::string & /* label */) {}
};

class Series {
public:
    void add(double /* value */) {}
};

class Graph {
public:
    Graph(const std::string & /* title */, const std::string & /* unit */ = "") {}

    Series addSeries(const std::string & /* name */) { return {}; }
};

} // namespace pvti

#endif
