// What a codelet file holds. Unless it is said to be C or C++, Abele goes by its name and first bytes.
#ifndef ABELE_POPLAR_CODELET_FILE_TYPE_HPP
#define ABELE_POPLAR_CODELET_FILE_TYPE_HPP

#include <abele/compat/enumerations.hpp>

namespace poplar {

enum class CodeletFileType { PreprocessedAsmSource, AsmSource, CSource, CppSource, IrSource, Object, Auto };
ABELE_PRINTABLE_ENUM(CodeletFileType, "PreprocessedAsmSource", "AsmSource", "CSource", "CppSource",
                     "IrSource", "Object", "Auto")

} // namespace poplar

#endif
