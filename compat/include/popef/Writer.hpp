// Writing PopEF files, in the format of abele/popef.h.
#ifndef ABELE_POPEF_WRITER_HPP
#define ABELE_POPEF_WRITER_HPP

#include <popef/detail/blob_fields.hpp>

namespace popef {

// Takes a blob's data in `stream`. The blob ends when this is destroyed, or at the Writer's next call.
class BlobWriter {
    std::ostringstream data_;

public:
    BlobWriter(const BlobWriter &) = delete;
    BlobWriter &operator=(const BlobWriter &) = delete;

    // It cannot throw, so a failure is left in the output stream's state, where the Writer's next call finds
    // it.
    ~BlobWriter()
    {
        try {
            end();
        } catch (const std::exception &error) {
            abele_warn_once("%s", error.what());
        }
    }

    std::ostream &stream = data_;

private:
    friend class Writer;

    BlobWriter(std::ostream &out, abele_blob_kind kind) : out_(&out), kind_(kind) {}

    void end()
    {
        if (!out_)
            return;
        std::ostream &out = *out_;
        out_ = nullptr;
        const std::string data = data_.str();
        data_.setstate(std::ios::badbit);
        const auto &fields = fields_.toAbele();
        const abele_blob blob = {sizeof blob, kind_, fields.size(), fields.data(), data.size(), data.data()};
        try {
            if (kind_ == ABELE_BLOB_TENSOR && data.size() != tensorBytes_)
                throw poplar::poplar_error("the tensor '" + std::string(fields[0].text) + "' is " +
                                           std::to_string(tensorBytes_) + " bytes, but " +
                                           std::to_string(data.size()) + " were written");
            std::size_t size = 0;
            const abele::compat::Owned<char> bytes(
                static_cast<char *>(abele::compat::check(abele_blob_encode(&blob, &size))));
            if (!out.write(bytes.get(), static_cast<std::streamsize>(size)).flush())
                throw poplar::poplar_error("a PopEF blob's " + std::to_string(size) +
                                           " bytes could not be written to the stream");
        } catch (...) {
            out.setstate(std::ios::badbit);
            throw;
        }
    }

    std::ostream *out_;
    abele_blob_kind kind_;
    abele::compat::BlobFields fields_;
    std::size_t tensorBytes_ = 0;
};

class Writer {
public:
    explicit Writer(std::ostream &out) : out_(out) {}
    Writer(const Writer &) = delete;
    Writer &operator=(const Writer &) = delete;

    virtual ~Writer()
    {
        try {
            endBlob();
        } catch (const std::exception &error) {
            abele_warn_once("%s", error.what());
        }
    }

    // Every blob is compressed.
    std::shared_ptr<BlobWriter> createExecutable(std::string name, bool /* compress */ = false)
    {
        auto blob = begin(ABELE_BLOB_EXECUTABLE);
        blob->fields_.describe("name", name);
        return blob;
    }

    std::shared_ptr<BlobWriter> createOpaqueBlob(std::string name, std::string executable)
    {
        auto blob = begin(ABELE_BLOB_OPAQUE);
        blob->fields_.describe("name", name);
        blob->fields_.describe("executable", executable);
        return blob;
    }

    std::shared_ptr<BlobWriter> createTensorData(TensorDataInfo info)
    {
        const auto bytes = static_cast<std::size_t>(info.tensorInfo().sizeInBytes());
        auto blob = begin(ABELE_BLOB_TENSOR);
        blob->fields_.describe(info);
        blob->tensorBytes_ = bytes;
        return blob;
    }

    void write(Metadata metadata)
    {
        const auto blob = begin(ABELE_BLOB_METADATA);
        blob->fields_.describe(metadata);
        blob->end();
    }

    virtual void close() { settle(); }

private:
    void endBlob()
    {
        if (const auto blob = last_.lock())
            blob->end();
    }

    void settle()
    {
        endBlob();
        if (!out_)
            throw poplar::poplar_error("the PopEF stream cannot be written, or an earlier blob was lost");
    }

    std::shared_ptr<BlobWriter> begin(abele_blob_kind kind)
    {
        settle();
        std::shared_ptr<BlobWriter> blob(new BlobWriter(out_, kind));
        last_ = blob;
        return blob;
    }

    std::ostream &out_;
    std::weak_ptr<BlobWriter> last_;
};

} // namespace popef

namespace abele {
namespace compat {

// A base, so that it is made before the Writer that fills it.
struct PendingFile {
    std::ostringstream contents;
};

} // namespace compat
} // namespace abele

namespace popef {

// Replaces the file whole, when it is closed or destroyed.
class FileWriter : private abele::compat::PendingFile, public Writer {
public:
    explicit FileWriter(std::string path) : Writer(contents), path_(std::move(path)) {}

    ~FileWriter() override
    {
        try {
            if (contents)
                FileWriter::close();
        } catch (const std::exception &error) {
            abele_warn_once("%s", error.what());
        }
    }

    // Only the first that succeeds does anything.
    void close() override
    {
        if (isClosed_)
            return;
        Writer::close();
        const std::string bytes = contents.str();
        abele::compat::check(abele_blobs_save(path_.c_str(), bytes.data(), bytes.size()));
        isClosed_ = true;
        contents.setstate(std::ios::badbit); // so that no later blob is lost in silence
    }

private:
    std::string path_;
    bool isClosed_ = false;
};

} // namespace popef

#endif
