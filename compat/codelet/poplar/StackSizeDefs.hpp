/* These tell Graphcore's linker how much stack a function needs. A CPU thread has plenty. */
#ifndef ABELE_POPLAR_STACK_SIZE_DEFS_HPP
#define ABELE_POPLAR_STACK_SIZE_DEFS_HPP

#define DEF_STACK_USAGE(...)
#define DEF_STACK_SIZE_OWN(...)
#define DEF_FUNC_CALL_PTRS(...)

#endif
