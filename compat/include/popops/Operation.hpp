// Reading and writing an Operation by its name.
#ifndef ABELE_POPOPS_OPERATION_HPP
#define ABELE_POPOPS_OPERATION_HPP

#include <abele/compat/standard.hpp>
#include <popops/OperationDef.hpp>
#include <poputil/exceptions.hpp>

namespace abele {
namespace compat {

inline const std::map<popops::Operation, std::string> &operationNames()
{
    using popops::Operation;
    static const std::map<Operation, std::string> names = {{Operation::ADD, "ADD"},
                                                           {Operation::MUL, "MUL"},
                                                           {Operation::MIN, "MIN"},
                                                           {Operation::MAX, "MAX"},
                                                           {Operation::LOGICAL_AND, "LOGICAL_AND"},
                                                           {Operation::LOGICAL_OR, "LOGICAL_OR"},
                                                           {Operation::SQUARE_ADD, "SQUARE_ADD"},
                                                           {Operation::LOG_ADD, "LOG_ADD"}};
    return names;
}

} // namespace compat
} // namespace abele

namespace popops {

inline std::ostream &operator<<(std::ostream &out, const Operation &operation)
{
    return out << abele::compat::operationNames().at(operation);
}

inline std::istream &operator>>(std::istream &in, Operation &operation)
{
    std::string word, known;
    in >> word;
    for (const auto &entry : abele::compat::operationNames()) {
        if (entry.second == word) {
            operation = entry.first;
            return in;
        }
        known += ' ' + entry.second;
    }
    throw poputil::poplibs_error("'" + word + "' is not an operation; they are" + known);
}

} // namespace popops

#endif
