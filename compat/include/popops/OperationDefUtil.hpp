// An Operation in words, and as an argument of a vertex template.
#ifndef ABELE_POPOPS_OPERATION_DEF_UTIL_HPP
#define ABELE_POPOPS_OPERATION_DEF_UTIL_HPP

#include <popops/Operation.hpp>
#include <poputil/VertexTemplates.hpp>
#include <poputil/exceptions.hpp>

namespace poputil {

inline const char *asString(const popops::Operation &operation)
{
    using popops::Operation;
    static const std::map<Operation, const char *> words = {{Operation::ADD, "Add"},
                                                            {Operation::MUL, "Mul"},
                                                            {Operation::MIN, "Min"},
                                                            {Operation::MAX, "Max"},
                                                            {Operation::LOGICAL_AND, "Logical And"},
                                                            {Operation::LOGICAL_OR, "Logical Or"},
                                                            {Operation::SQUARE_ADD, "Square Add"},
                                                            {Operation::LOG_ADD, "Log Add"}};
    return words.at(operation);
}

template <> struct VertexTemplateToString<popops::Operation> {
    static std::string to_string(const popops::Operation &operation)
    {
        return "popops::Operation::" + abele::compat::operationNames().at(operation);
    }
};

} // namespace poputil

#endif
