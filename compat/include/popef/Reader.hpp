// Reading the PopEF files that Abele wrote. See abele/popef.h.
#ifndef ABELE_POPEF_READER_HPP
#define ABELE_POPEF_READER_HPP

#include <popef/detail/blob_fields.hpp>

#include <fstream>

namespace abele {
namespace compat {

// A stream that can also be passed where one is taken by reference.
class BlobStream : public std::unique_ptr<std::istream> {
public:
    using std::unique_ptr<std::istream>::unique_ptr;
    operator std::istream &() const { return **this; }
};

class BlobData {
public:
    explicit BlobData(std::shared_ptr<abele_blob> blob) : blob_(std::move(blob)) {}

    std::size_t getAvailableReadSize() const { return blob_->size; }

    BlobStream getStandaloneDataStream() const
    {
        const char *data = static_cast<const char *>(blob_->data);
        return BlobStream(new std::istringstream(std::string(data, data + blob_->size)));
    }

private:
    std::shared_ptr<abele_blob> blob_;
};

} // namespace compat
} // namespace abele

namespace popef {

struct ExecutableReader : abele::compat::BlobData {
    using BlobData::BlobData;
    abele::compat::BlobStream getStandaloneExecutableStream() const { return getStandaloneDataStream(); }

    std::string name;
};

struct OpaqueReader : abele::compat::BlobData {
    using BlobData::BlobData;

    std::string name, executable;
};

struct TensorReader : abele::compat::BlobData {
    using BlobData::BlobData;

    TensorDataInfo info;
};

class Reader {
public:
    // Adds the blobs from here to the end of the stream. Throws poplar::file_load_error if one is damaged.
    void parseStream(const std::shared_ptr<std::istream> &in)
    {
        if (!in || !*in)
            throw poplar::file_load_error("the PopEF stream cannot be read; was its file found?");
        std::ostringstream rest;
        rest << in->rdbuf();
        const std::string bytes = rest.str();
        for (std::size_t at = 0, used = 0; at < bytes.size(); at += used)
            add({abele::compat::check(abele_blob_decode(&bytes[at], bytes.size() - at, &used)),
                 abele_blob_destroy});
    }

    void parseFile(const std::string &path)
    {
        const auto in = std::make_shared<std::ifstream>(path, std::ios::binary);
        if (!*in)
            throw poplar::file_load_error("the PopEF file '" + path + "' cannot be opened");
        parseStream(in);
    }

    const std::vector<ExecutableReader> &executables() const { return executables_; }
    const std::vector<Metadata> &metadata() const { return metadata_; }
    const std::vector<TensorReader> &tensors() const { return tensors_; }
    const std::vector<OpaqueReader> &opaqueBlobs() const { return opaqueBlobs_; }

private:
    void add(const std::shared_ptr<abele_blob> &blob)
    {
        abele::compat::BlobFields fields(*blob);
        if (blob->kind == ABELE_BLOB_EXECUTABLE) {
            ExecutableReader executable(blob);
            fields.describe("name", executable.name);
            executables_.push_back(executable);
        } else if (blob->kind == ABELE_BLOB_METADATA) {
            Metadata described;
            fields.describe(described);
            metadata_.push_back(described);
        } else if (blob->kind == ABELE_BLOB_TENSOR) {
            TensorReader tensor(blob);
            fields.describe(tensor.info);
            if (static_cast<std::size_t>(tensor.info.tensorInfo().sizeInBytes()) != blob->size)
                throw poplar::file_load_error("the PopEF file is damaged: the " + std::to_string(blob->size) +
                                              " bytes of '" + tensor.info.name() + "' do not fit its shape");
            tensors_.push_back(tensor);
        } else {
            OpaqueReader opaque(blob);
            fields.describe("name", opaque.name);
            fields.describe("executable", opaque.executable);
            opaqueBlobs_.push_back(opaque);
        }
    }

    std::vector<ExecutableReader> executables_;
    std::vector<Metadata> metadata_;
    std::vector<TensorReader> tensors_;
    std::vector<OpaqueReader> opaqueBlobs_;
};

} // namespace popef

#endif
