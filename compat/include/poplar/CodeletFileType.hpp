// What a codelet file holds. Abele goes by the ending of its name.
#ifndef ABELE_POPLAR_CODELET_FILE_TYPE_HPP
#define ABELE_POPLAR_CODELET_FILE_TYPE_HPP

namespace poplar {

enum class CodeletFileType { PreprocessedAsmSource, AsmSource, CSource, CppSource, IrSource, Object, Auto };

} // namespace poplar

#endif
