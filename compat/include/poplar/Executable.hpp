// A compiled graph, with its codelets. It needs no Graph and can be run by another process.
#ifndef ABELE_POPLAR_EXECUTABLE_HPP
#define ABELE_POPLAR_EXECUTABLE_HPP

#include <poplar/detail/ownership.hpp>

#include <istream>
#include <ostream>
#include <sstream>

namespace poplar {

class Executable {
public:
    // Takes over the reference.
    static Executable fromAbele(abele_executable *executable)
    {
        Executable result;
        result.executable_ = abele::compat::ExecutableReference(abele::compat::check(executable));
        return result;
    }

    abele_executable *toAbele() const { return abele::compat::given(executable_.get(), "Executable"); }

    void serialize(std::ostream &out) const
    {
        std::size_t size = 0;
        const abele::compat::Owned<char> bytes(
            static_cast<char *>(abele::compat::check(abele_executable_encode(toAbele(), &size))));
        if (!out.write(bytes.get(), static_cast<std::streamsize>(size)).flush())
            throw poplar_error("the executable's " + std::to_string(size) +
                               " bytes could not be written to the stream");
    }

    // A stream that can seek is left just after the executable; any other is read to its end.
    static Executable deserialize(std::istream &in)
    {
        if (!in)
            throw file_load_error("the stream with the executable cannot be read; was its file found?");
        const std::streampos start = in.tellg();
        std::ostringstream rest;
        rest << in.rdbuf();
        const std::string bytes = rest.str();
        std::size_t used = 0;
        Executable result = fromAbele(abele_executable_decode(bytes.data(), bytes.size(), &used));
        if (start != std::streampos(-1))
            in.seekg(start + static_cast<std::streamoff>(used));
        return result;
    }

    static Executable deserialize(std::istream &&in) { return deserialize(in); }

private:
    abele::compat::ExecutableReference executable_;
};

} // namespace poplar

#endif
