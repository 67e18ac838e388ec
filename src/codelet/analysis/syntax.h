/* clang's syntax tree of a preprocessed text, read from what -ast-dump prints. Unlike tokens, it has the type
 * of each expression, once for each instantiation of a template. */
#ifndef AB_CODELET_ANALYSIS_SYNTAX_H
#define AB_CODELET_ANALYSIS_SYNTAX_H

#include "base/table.h"
#include "codelet/words.h"

typedef struct ab_syntax_node {
    ab_bytes line;     /* of the dump, from the node's kind on */
    const char *first; /* where its first token is in the text, or NULL */
    const char *last;  /* where its last token begins, or NULL */
} ab_syntax_node;

/* Each node comes just before its first child. Those in Abele's own headers are left out. */
typedef AB_ARRAY(ab_syntax_node) ab_syntax;

/* What clang is to be given in place of `text`: the same, with lines numbered as they come. */
const char *ab_syntax_question(ab_arena *arena, const char *text);

/* Accepts any dump. That and `text` must outlive the result. */
ab_syntax ab_syntax_read(ab_arena *arena, const char *text, const char *dump);

/* Whether the node's kind is one of `kinds` (see ab_is_among). */
bool ab_node_is(const ab_syntax_node *node, const char *kinds);

bool ab_node_says(const ab_syntax_node *node, const char *phrase);

typedef struct ab_node_type {
    const char *written, *meant; /* the second is without aliases; both are "" if the node has no type */
} ab_node_type;

/* Without const and volatile. */
ab_node_type ab_type_of_node(ab_arena *arena, const ab_syntax_node *node);

#endif
