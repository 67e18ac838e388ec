/* What a module's code would cost on an IPU's worker. abele-ir prices each block of the code; the cost of a
 * vertex then follows from how often it runs each. There are two ways to count that: to follow the outline
 * with the vertex's sizes, and to run the metered code on its data. */
#ifndef AB_CODELET_WORKER_CODE_H
#define AB_CODELET_WORKER_CODE_H

#include "base/archive.h"
#include "codelet/library.h"

/* A worker's cycle is cut this finely, since a block's price is a mean. */
enum { AB_TICKS_PER_CYCLE = 16 };

typedef struct ab_code_line {
    const char *file; /* one of the user's; "" for code that is from none of them */
    uint32_t number;
} ab_code_line;

typedef struct ab_line_share {
    uint32_t line;
    uint32_t weight; /* against the other shares of the site; never 0 */
} ab_line_share;

/* Something that is counted: a run of a block, or a word that a memcpy or a memset moves. */
typedef struct ab_cost_site {
    uint32_t ticks;
    AB_ARRAY(ab_line_share) shares;
} ab_cost_site;

/* ---- The outline: only the instructions that decide which blocks run ----
 *
 * They work on a frame of slots, each of which holds an integer or is unknown. Slot 0 is always unknown, and
 * a function's arguments follow it. A result is cut to `bits`, and is unknown if it depends on what is. */

typedef enum ab_outline_kind {
    AB_OUTLINE_CONSTANT, /* to = number */
    AB_OUTLINE_MOVE,     /* to = a */
    AB_OUTLINE_EXTEND,   /* to = a, which has `number` bits and a sign; so have the signed operands below */
    AB_OUTLINE_ADD,      /* to = a + b, and so on */
    AB_OUTLINE_SUBTRACT,
    AB_OUTLINE_MULTIPLY,
    AB_OUTLINE_DIVIDE,
    AB_OUTLINE_DIVIDE_SIGNED,
    AB_OUTLINE_REMAINDER,
    AB_OUTLINE_REMAINDER_SIGNED,
    AB_OUTLINE_AND,
    AB_OUTLINE_OR,
    AB_OUTLINE_XOR,
    AB_OUTLINE_SHIFT_LEFT,
    AB_OUTLINE_SHIFT_RIGHT,
    AB_OUTLINE_SHIFT_RIGHT_SIGNED,
    AB_OUTLINE_EQUAL,
    AB_OUTLINE_LESS,
    AB_OUTLINE_LESS_SIGNED,
    AB_OUTLINE_SELECT, /* to = a ? b : c */
    AB_OUTLINE_LOAD,   /* to = the bytes at address a */
    AB_OUTLINE_VISIT,  /* counts site `number` once */
    AB_OUTLINE_COUNT,  /* counts site `number` a times */
    AB_OUTLINE_JUMP,   /* to instruction b */
    AB_OUTLINE_BRANCH, /* to b if a, or else to c; `number` is the guess at a */
    AB_OUTLINE_TEST,   /* likewise, but the loop goes on only if a is `number`; slot `to` is the loop's own */
    AB_OUTLINE_CALL,   /* to = function `number` of the b slots from a */
    AB_OUTLINE_RETURN  /* a */
} ab_outline_kind;

typedef struct ab_outline_instruction {
    ab_outline_kind kind;
    uint32_t bits, to, a, b, c;
    uint64_t number;
} ab_outline_instruction;

typedef struct ab_outline_function {
    uint32_t slot_count;
    AB_ARRAY(ab_outline_instruction) instructions;
} ab_outline_function;

/* ---- A module ---- */

/* What a codelet can use here, and an IPU does not have. */
typedef enum ab_lack { AB_LACKS_DOUBLES, AB_LACKS_C_LIBRARY, AB_LACK_KINDS } ab_lack;

typedef struct ab_worker_type {
    size_t function; /* takes the vertex's address and the worker's number; AB_ABSENT if there is no code */
    uint64_t code_bytes;
    size_t lacks[AB_LACK_KINDS]; /* a line that uses each, or AB_ABSENT */
} ab_worker_type;

typedef struct ab_worker_code {
    AB_ARRAY(ab_code_line) lines;
    AB_ARRAY(ab_cost_site) sites;
    AB_ARRAY(ab_outline_function) functions;
    AB_ARRAY(ab_worker_type) types; /* as the module numbers them */
} ab_worker_code;

void ab_worker_code_archive(ab_archive *archive, ab_worker_code *code);

/* Prices the bitcode that a module holds, through the cache. It compiles no source and runs none of the code.
 */
bool ab_worker_code_build(const ab_module *module, ab_arena *arena, ab_worker_code *code);

/* The global of the metered code that points at its counters. */
#define AB_METER_SYMBOL "abele_meter"

/* Whether the bitcode that is priced can also run on this machine, in place of the module's. */
bool ab_module_can_be_metered(const ab_module *module);

/* Like ab_library_load, but the code adds its ticks to `counters[0]`, and its runs of each site to the
 * counters after that. Every field of rows must have a table, and one thread at a time may run it. */
ab_library *ab_library_load_metered(const ab_module *module, uint64_t *counters);

#endif
