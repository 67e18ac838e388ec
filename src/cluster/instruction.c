#include "cluster/instruction.h"

#include <stdint.h>
#include <string.h>

/* What follows each opcode of one byte, and of two:
 *   .  nothing        b  a byte      z  4 bytes, or 2 with a prefix    v  the same, or 8 with REX.W
 *   m  an operand     B  m, then b   Z  m, then z                      t  m, then b or z if it is a test
 *   j  a short jump   J  a long one  ?  unknown, or a prefix */
static const char forms[2][16][17] = {
    {"mmmmbz??mmmmbz??", "mmmmbz??mmmmbz??", "mmmmbz??mmmmbz??", "mmmmbz??mmmmbz??", "????????????????",
     "................", "???m????zZbB????", "jjjjjjjjjjjjjjjj", "BZ?Bmmmmmmmmmmm?", "..........?.....",
     "????....bz......", "bbbbbbbbvvvvvvvv", "BB?.??BZ?.??.???", "mmmm????mmmmmmmm", "jjjj????JJ?j????",
     "????..tt..??..mm"},
    {"???????????.?m??", "mmmmmmmmmmmmmmmm", "????????mmmmmmmm", "????????????????", "mmmmmmmmmmmmmmmm",
     "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmmmmmmm", "JJJJJJJJJJJJJJJJ", "mmmmmmmmmmmmmmmm",
     "??.mBm?????mBmmm", "mmmmmmmmm?Bmmmmm", "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm",
     "mmmmmmmmmmmmmmm?"}};

enum { STACK_GUARD_OFFSET = 0x28 };

static int32_t number_at(const unsigned char *place)
{
    int32_t number;
    memcpy(&number, place, sizeof number);
    return number;
}

/* Steps over the opcode, with any escape or vector prefix. */
static char take_form(const unsigned char **at)
{
    const unsigned char *code = *at;
    unsigned map = 0, escape = 0;
    if (*code == 0x0f) {
        map = code[1] == 0x38 ? 2 : code[1] == 0x3a ? 3 : 1;
        escape = map == 1 ? 1 : 2;
    } else if (*code == 0xc5 || *code == 0xc4 || *code == 0x62) {
        map = *code == 0xc5 ? 1 : code[1] & 7U;
        escape = *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : 4;
    }
    const unsigned opcode = code[escape];
    *at += escape + 1;
    if (map < 2)
        return forms[map][opcode / 16][opcode % 16];
    return "??mB?mm?"[map];
}

/* The bytes that give an operand's register or address. */
static size_t operand_bytes(const unsigned char *operand)
{
    const unsigned mode = *operand >> 6;
    if (mode == 3)
        return 1;
    const bool has_index = (*operand & 7) == 4, lacks_base = mode == 0 && (operand[has_index] & 7) == 5;
    return 1U + has_index + (mode == 2 || lacks_base ? 4 : mode);
}

ab_instruction ab_instruction_at(const unsigned char *code)
{
    const unsigned char *at = code;
    size_t word = 4;
    bool has_segment = false;
    for (; *at && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", *at); at++) {
        word = *at == 0x66 ? 2 : word;
        has_segment |= *at == 0x64 || *at == 0x65;
    }
    const bool is_wide = *at >> 3 == 9;
    word = is_wide ? 4 : word;
    at += *at >> 4 == 4;

    const char form = take_form(&at);
    if (form == '?')
        return (ab_instruction){0};
    const unsigned char *operand = strchr("mBZt", form) ? at : NULL;
    at += operand ? operand_bytes(operand) : 0;
    const bool is_test = operand && form == 't' && (*operand & 0x30) == 0;
    if (strchr("bBj", form) || (is_test && operand[-1] == 0xf6))
        at += 1;
    else if (strchr("zZv", form) || is_test)
        at += form == 'v' && is_wide ? 8 : word;
    else if (form == 'J')
        at += 4;

    ab_instruction found = {.bytes = (size_t)(at - code)};
    if (form == 'j' || form == 'J')
        found.target = at + (form == 'j' ? (int8_t)at[-1] : number_at(at - 4));
    else if (operand && (*operand & 0xc7) == 0x05)
        found.target = at + number_at(operand + 1);
    found.is_thread_local = has_segment && !(operand && (*operand & 0xc7) == 0x04 && operand[1] == 0x25 &&
                                             number_at(operand + 2) == STACK_GUARD_OFFSET);
    return found;
}
