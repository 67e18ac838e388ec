/* The tokens of the user's own part of preprocessed text, and edits to them. System headers are passed over.
 * This is no parser: it pairs brackets and tells function bodies from other braces, and that is all. */
#ifndef AB_CODELET_ANALYSIS_SCAN_H
#define AB_CODELET_ANALYSIS_SCAN_H

#include "base/table.h"
#include "codelet/toolchain/workspace.h"

typedef enum ab_token_kind { AB_TOKEN_WORD, AB_TOKEN_STRING, AB_TOKEN_SIGN, AB_TOKEN_PRAGMA } ab_token_kind;

typedef struct ab_token {
    const char *text;
    size_t length;
    ab_token_kind kind;
    size_t partner;          /* the closing bracket, for an opening one; else the token's own index */
    size_t body;             /* the opening brace of the outermost function around it, or AB_ABSENT */
    const char *replacement; /* what ab_scan_write puts in its place, unless NULL */
} ab_token;

/* A line such as `# 12 "file.h" 1`. */
typedef struct ab_line_marker {
    const char *text;
    size_t length, number;
    const char *file, *flags;
    bool is_system;
} ab_line_marker;

typedef struct ab_scan {
    ab_workspace *workspace;
    const char *text;
    AB_ARRAY(ab_token) tokens;
    AB_ARRAY(ab_line_marker) markers;
    ab_words user_headers, system_headers; /* Abele's own are in neither */
} ab_scan;

/* The result lives in the workspace's arena. */
ab_scan ab_scan_text(ab_workspace *workspace, const char *text);

/* Whether there is a token at `index`, and it is one of `list` (see ab_is_among). */
bool ab_token_is(const ab_scan *scan, size_t index, const char *list);

/* Whether any token is one of `list`. */
bool ab_scan_mentions(const ab_scan *scan, const char *list);

/* Puts `replacement` in place of tokens `first` to `last` inclusive. */
void ab_scan_replace(ab_scan *scan, size_t first, size_t last, const char *replacement);

void ab_scan_insert_after(ab_scan *scan, size_t index, const char *text);

/* The text with its edits, and the same however the workspace is named. Every line keeps its number. */
char *ab_scan_write(const ab_scan *scan);

#endif
