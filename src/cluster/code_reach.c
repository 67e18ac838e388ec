/* Position-independent code can name a variable or a function only by its distance from an instruction, or
 * from the thread's base. Calls through pointers need no care, since a pointer comes from an argument or from
 * such a name. */
#include "cluster/code_reach.h"

#include "base/memory.h"

#include <Zydis/Zydis.h>
#include <abele/error.h>
#include <abele/tensor.h>
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#ifdef __x86_64__
static const bool is_x86_64 = true;
#else
static const bool is_x86_64 = false;
#endif

typedef const unsigned char *address;

typedef struct span {
    address begin, end;
} span;

typedef struct loaded_file {
    address wanted, base;
    span code, constants; /* the second is all that not even the loader writes */
    const int32_t *unwind_index;
    const ElfW(Dyn) * dynamic;
} loaded_file;

typedef struct search {
    loaded_file file;
    AB_ARRAY(span) functions; /* that have been reached */
} search;

enum {
    MOST_FUNCTIONS = 1024,
    UNWIND_INDEX_FORMAT = 0x3b031b01 /* version 1, with a sorted table of 32-bit distances */
};

static bool holds(span range, address place)
{
    return place >= range.begin && place < range.end;
}

static int32_t number_at(address place)
{
    int32_t number;
    memcpy(&number, place, sizeof number);
    return number;
}

/* ---- Instructions ---- */

typedef struct instruction {
    size_t bytes;         /* 0 if it is invalid, or asks the system for something */
    address target;       /* of a jump, a call or an operand, if that is relative to it; or NULL */
    bool is_thread_local; /* the stack's guard does not count */
    bool reads_target;    /* so that holds data, even if the linker has put it among the code */
} instruction;

static instruction instruction_at(address code)
{
    enum { STACK_GUARD_OFFSET = 0x28 };
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code, ZYDIS_MAX_INSTRUCTION_LENGTH, &decoded)) ||
        decoded.meta.category == ZYDIS_CATEGORY_SYSCALL || decoded.meta.category == ZYDIS_CATEGORY_RDWRFSGS)
        return (instruction){0};
    const int64_t distance =
        decoded.raw.imm[0].is_relative ? decoded.raw.imm[0].value.s : decoded.raw.disp.value;
    return (instruction){decoded.length,
                         decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE ? code + decoded.length + distance
                                                                       : NULL,
                         decoded.attributes & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS) &&
                             decoded.raw.disp.value != STACK_GUARD_OFFSET,
                         !decoded.raw.imm[0].is_relative && decoded.mnemonic != ZYDIS_MNEMONIC_LEA};
}

/* ---- The file ---- */

static span joined(span known, span more)
{
    return (span){known.begin ? known.begin : more.begin, more.end};
}

static int examine_file(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    loaded_file *file = context;
    *file =
        (loaded_file){file->wanted, .base = (address)info->dlpi_addr}; /* NOLINT(performance-no-int-to-ptr) */
    for (const ElfW(Phdr) *header = info->dlpi_phdr;
         file->base && header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        const span part = {file->base + header->p_vaddr, file->base + header->p_vaddr + header->p_memsz};
        if (header->p_type == PT_GNU_EH_FRAME && number_at(part.begin) == UNWIND_INDEX_FORMAT)
            file->unwind_index = (const int32_t *)part.begin;
        else if (header->p_type == PT_DYNAMIC)
            file->dynamic = (const ElfW(Dyn) *)part.begin;
        else if (header->p_type == PT_LOAD && header->p_flags & PF_X)
            file->code = joined(file->code, part);
        if (header->p_type == PT_LOAD && !(header->p_flags & PF_W))
            file->constants = joined(file->constants, part);
    }
    return holds(file->code, file->wanted);
}

/* Zeroed if no function with unwinding information holds the place. */
static span function_at(const loaded_file *file, address place)
{
    const address origin = (address)file->unwind_index;
    const int32_t *entries = file->unwind_index + 3; /* of a function and of its record */
    size_t low = 0, high = (size_t)file->unwind_index[2];
    while (low < high) {
        const size_t middle = (low + high) / 2;
        const address begin = origin + entries[2 * middle], record = origin + entries[2 * middle + 1];
        const span function = {begin, begin + number_at(record + 3 * sizeof(int32_t))};
        if (holds(function, place))
            return function;
        if (place < begin)
            high = middle;
        else
            low = middle + 1;
    }
    return (span){0};
}

static size_t dynamic_value(const loaded_file *file, int64_t tag)
{
    const ElfW(Dyn) *entry = file->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader has usually added the base already. */
static const void *dynamic_table(const loaded_file *file, int64_t tag)
{
    return file->base + dynamic_value(file, tag) % (uintptr_t)file->base;
}

/* The symbol whose address the loader keeps in `slot`, or NULL. */
static const ElfW(Sym) * symbol_in(const loaded_file *file, address slot)
{
    static const int64_t tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (size_t t = 0; t < AB_COUNT_OF(tables); t++) {
        const ElfW(Rela) *entry = dynamic_table(file, tables[t][0]);
        for (size_t left = dynamic_value(file, tables[t][1]) / sizeof *entry; left > 0; left--, entry++)
            if (file->base + entry->r_offset == slot && (ELF64_R_TYPE(entry->r_info) == R_X86_64_JUMP_SLOT ||
                                                         ELF64_R_TYPE(entry->r_info) == R_X86_64_GLOB_DAT))
                return (const ElfW(Sym) *)dynamic_table(file, DT_SYMTAB) + ELF64_R_SYM(entry->r_info);
    }
    return NULL;
}

/* ---- References. Each function returns false if one may lead to the process's state. ---- */

static bool is_stateless(const char *name)
{
    static const char *const names[] = {"memcpy",         "memmove",
                                        "memset",         "memcmp",
                                        "bcmp",           "strlen",
                                        "strcmp",         "malloc",
                                        "calloc",         "realloc",
                                        "free",           "aligned_alloc",
                                        "abort",          "raise",
                                        "__memcpy_chk",   "__memmove_chk",
                                        "__memset_chk",   "__stack_chk_fail",
                                        "__assert_fail",  "abele_error_raise",
                                        "abele_type_size"};
    for (size_t n = 0; n < AB_COUNT_OF(names); n++)
        if (strcmp(name, names[n]) == 0)
            return true;
    Dl_info home;
    return dladdr(dlsym(RTLD_DEFAULT, name), &home) &&
           (strstr(home.dli_fname, "/libm.so") || strstr(home.dli_fname, "/libmvec.so"));
}

static bool follow_code(search *self, address place);

static bool follow_slot(search *self, address slot)
{
    const ElfW(Sym) *symbol = symbol_in(&self->file, slot);
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
        return false;
    const char *name = (const char *)dynamic_table(&self->file, DT_STRTAB) + symbol->st_name;
    if (symbol->st_shndx == SHN_UNDEF)
        return is_stateless(name);
    const address own = self->file.base + symbol->st_value, first = dlsym(RTLD_DEFAULT, name);
    return (!first || first == own) && follow_code(self, own);
}

/* The slot through which a stub of the linker's jumps, or NULL. */
static address slot_of_stub(address place)
{
    enum { LANDING_PAD = (int32_t)0xfa1e0ff3, BOUND_PREFIX = 0xf2 };
    place += *place == 0xf3 && number_at(place) == LANDING_PAD ? sizeof(int32_t) : 0;
    place += *place == BOUND_PREFIX;
    return place[0] == 0xff && place[1] == 0x25 ? instruction_at(place).target : NULL;
}

static bool follow_code(search *self, address place)
{
    if (place == (address)abele_error_raise || place == (address)abele_type_size) /* if linked statically */
        return true;
    const span function = function_at(&self->file, place);
    for (size_t f = 0; f < self->functions.count; f++)
        if (self->functions.items[f].begin == function.begin)
            return true;
    const address slot = slot_of_stub(place);
    if (slot)
        return follow_slot(self, slot);
    AB_PUSH(&self->functions, function);
    return function.begin && self->functions.count <= MOST_FUNCTIONS;
}

/* Code may name the end of an array, or a place beyond it from which to count back. */
static bool is_data(const loaded_file *file, address place)
{
    return place && !holds(file->constants, place);
}

static bool follow_function(search *self, span function)
{
    for (address at = function.begin; at < function.end;) {
        const instruction next = instruction_at(at);
        const bool leaves =
            !next.reads_target && holds(self->file.code, next.target) && !holds(function, next.target);
        if (!next.bytes || next.is_thread_local || (leaves && !follow_code(self, next.target)) ||
            (is_data(&self->file, next.target) && !follow_slot(self, next.target)))
            return false;
        at += next.bytes;
    }
    return true;
}

bool ab_is_self_contained(const void *function)
{
    search self = {.file.wanted = function};
    bool is_sure = is_x86_64 && function && dl_iterate_phdr(examine_file, &self.file) &&
                   self.file.unwind_index && self.file.dynamic && follow_code(&self, function);
    for (size_t f = 0; is_sure && f < self.functions.count; f++)
        is_sure = follow_function(&self, self.functions.items[f]);
    free(self.functions.items);
    return is_sure || !function;
}
