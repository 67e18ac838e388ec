// popef's classes as the fields of a blob. Each `describe` lists a class's members, for both directions.
#ifndef ABELE_POPEF_DETAIL_BLOB_FIELDS_HPP
#define ABELE_POPEF_DETAIL_BLOB_FIELDS_HPP

#include <popef/Types.hpp>

#include <deque>

namespace abele {
namespace compat {

class BlobFields {
public:
    // For writing.
    BlobFields() = default;

    // For reading.
    explicit BlobFields(const abele_blob &blob) : read_(&blob) {}

    // What has been written. It points into this.
    const std::vector<abele_blob_field> &toAbele() const { return written_; }

    void describe(const char *key, std::string &text)
    {
        if (read_) {
            text = next(key).text;
        } else {
            texts_.push_back(text);
            written_.push_back({key, texts_.back().c_str(), 0, nullptr});
        }
    }

    template <class Number, If<std::is_scalar<Number>::value> = 0>
    void describe(const char *key, std::vector<Number> &numbers)
    {
        if (read_) {
            const abele_blob_field &field = next(key);
            numbers.assign(field.numbers, field.numbers + field.count);
        } else {
            numbers_.emplace_back(numbers.begin(), numbers.end());
            written_.push_back({key, "", numbers.size(), numbers_.back().data()});
        }
    }

    template <class Number, If<std::is_scalar<Number>::value> = 0>
    void describe(const char *key, Number &number, std::int64_t most = INT64_MAX)
    {
        std::vector<std::int64_t> one(1, static_cast<std::int64_t>(number));
        describe(key, one);
        if (read_ && (one.size() != 1 || one[0] > most || (most != INT64_MAX && one[0] < 0)))
            refuse(key);
        number = static_cast<Number>(one[0]);
    }

    template <class Item, If<std::is_class<Item>::value> = 0>
    void describe(const char *key, std::vector<Item> &items)
    {
        std::size_t count = items.size();
        describe(key, count, read_ ? static_cast<std::int64_t>(read_->field_count) : INT64_MAX);
        items.resize(count);
        for (Item &item : items)
            describe(item);
    }

    void describe(popef::TensorInfo &info)
    {
        describe("dataType", info.dataType(), static_cast<std::int64_t>(popef::DataType::F8152));
        describe("shape", info.shape());
    }

    void describe(popef::TensorDataInfo &info)
    {
        describe("name", info.name());
        describe(info.tensorInfo());
    }

    void describe(popef::Option &option)
    {
        describe("name", option.name());
        describe("value", option.value());
    }

    void describe(popef::Anchor &anchor)
    {
        describe("name", anchor.name());
        describe("handle", anchor.handle());
        describe(anchor.tensorInfo());
        describe("isPerReplica", anchor.isPerReplica());
        describe("type", anchor.type(), static_cast<std::int64_t>(popef::TensorType::UNKNOWN));
        describe("programs", anchor.programs());
    }

    void describe(popef::Metadata &metadata)
    {
        describe("executable", metadata.executable());
        describe("seedHandle", metadata.seedHandle());
        describe("replicationFactor", metadata.replicationFactor());
        describe("numIpus", metadata.numIpus());
        describe("ipuVersion", metadata.ipuVersion());
        describe("numProcesses", metadata.numProcesses());
        describe("deviceIterations", metadata.deviceIterations());
        describe("isPOD", metadata.isPOD());
        describe("isInference", metadata.isInference());
        describe("engineOptions", metadata.engineOptions());
        describe("deviceOptions", metadata.deviceOptions());
        describe("anchors", metadata.anchors());
        describe("load", metadata.programFlow().load());
        describe("main", metadata.programFlow().main());
        describe("save", metadata.programFlow().save());

        std::vector<ProgramName> names(metadata.programsMap().begin(), metadata.programsMap().end());
        std::sort(names.begin(), names.end());
        describe("programsMap", names);
        metadata.programsMap().insert(names.begin(), names.end());
    }

private:
    using ProgramName = std::pair<popef::ProgramFlow::ProgramIndexType, std::string>;

    void describe(ProgramName &program)
    {
        describe("program", program.first);
        describe("name", program.second);
    }

    [[noreturn]] static void refuse(const char *key)
    {
        throw poplar::file_load_error(std::string("the PopEF file is damaged: a blob's '") + key +
                                      "' is missing or out of range");
    }

    const abele_blob_field &next(const char *key)
    {
        if (position_ >= read_->field_count || std::strcmp(read_->fields[position_].key, key) != 0)
            refuse(key);
        return read_->fields[position_++];
    }

    const abele_blob *read_ = nullptr;
    std::size_t position_ = 0;
    std::vector<abele_blob_field> written_;
    std::deque<std::string> texts_;
    std::deque<std::vector<std::int64_t>> numbers_;
};

} // namespace compat
} // namespace abele

#endif
