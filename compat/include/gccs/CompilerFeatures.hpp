// The marks for deprecated declarations.
#ifndef ABELE_GCCS_COMPILER_FEATURES_HPP
#define ABELE_GCCS_COMPILER_FEATURES_HPP

#define GC_DEPRECATED __attribute__((deprecated))
#define GC_DEPRECATED_MSG(message) __attribute__((deprecated(message)))

#endif
