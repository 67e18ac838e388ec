#include "codelet/analysis/syntax.h"

#include "base/text.h"

/* The dump gives a place as FILE:LINE:COLUMN, or as line:LINE:COLUMN or col:COLUMN if the rest is as in the
 * place before. With this name for every file, the first two are alike. */
#define FILE_NAME "line"

static bool is_marker(const char *line)
{
    return ab_starts_with(line, "# ") && line[2] >= '0' && line[2] <= '9';
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

const char *ab_syntax_question(ab_arena *arena, const char *text)
{
    ab_text question;
    FILE *out = ab_text_open(&question);
    size_t number = 1;
    for (const char *line = text, *next; *line; line = next, number++) {
        next = next_line(line);
        const char *quote = is_marker(line) ? memrchr(line, '"', (size_t)(next - line)) : NULL;
        if (quote) /* more is allowed in a system header */
            fprintf(out, "# %zu \"" FILE_NAME "\"%s\n", number + 1,
                    memchr(quote, '3', (size_t)(next - quote)) ? " 3" : "");
        else
            fwrite(line, 1, (size_t)(next - line), out);
    }
    return ab_arena_adopt(arena, ab_text_close(&question));
}

typedef struct reader {
    AB_ARRAY(ab_bytes) lines; /* of the text; empty if Abele's own */
    size_t line;              /* of the last place that was read, from 1 */
} reader;

static void list_lines(ab_arena *arena, reader *self, const char *text)
{
    bool is_own = false;
    for (const char *line = text, *next; *line; line = next) {
        next = next_line(line);
        if (is_marker(line))
            is_own = ab_starts_with(line + 2 + strspn(line + 2, "0123456789"), " \"<abele>");
        AB_APPEND(arena, &self->lines, (ab_bytes){line, is_own ? 0 : (size_t)(next - line)});
    }
}

/* Reads the place that `*at` points to, if there is one, and moves past it. */
static const char *read_place(reader *self, const char **at)
{
    char *end = NULL;
    if (ab_starts_with(*at, FILE_NAME ":"))
        self->line = strtoul(*at + sizeof FILE_NAME, &end, 10);
    const char *colon = end ? end : ab_starts_with(*at, "col:") ? *at + 3 : "";
    if (*colon != ':')
        return NULL;
    const size_t column = strtoul(colon + 1, &end, 10);
    *at = end;
    const ab_bytes *line = self->line - 1 < self->lines.count ? &self->lines.items[self->line - 1] : NULL;
    return line && column - 1 < line->size ? line->data + column - 1 : NULL;
}

/* A node's range is `<FIRST, LAST>` or `<FIRST>`, and a declaration's own place follows that. Every place
 * must be read, but not what looks like one in a string, or in `(lambda at PLACE)`. */
static ab_syntax_node read_node(reader *self, const char *line, const char *end)
{
    line += strspn(line, "|`- ");
    ab_syntax_node node = {.line = {line, (size_t)(end - line)}};
    const char *range = memchr(line, '<', node.line.size);
    if (!range)
        return node;
    const char *at = range + 1;
    node.first = node.last = read_place(self, &at);
    if (ab_starts_with(at, ", ")) {
        at += 2;
        node.last = read_place(self, &at);
    }
    for (; at < end && *at != '"'; at++)
        if (*at == *FILE_NAME && (at[-1] == '<' || (at[-1] == ' ' && (at[-2] == '>' || at[-2] == ','))))
            read_place(self, &(const char *){at});
    return node;
}

ab_syntax ab_syntax_read(ab_arena *arena, const char *text, const char *dump)
{
    reader self = {0};
    list_lines(arena, &self, text);
    ab_syntax syntax = {0};
    for (const char *line = dump; *line; line = next_line(line)) {
        const ab_syntax_node node = read_node(&self, line, strchrnul(line, '\n'));
        if (node.first && node.last)
            AB_APPEND(arena, &syntax, node);
    }
    return syntax;
}

bool ab_node_is(const ab_syntax_node *node, const char *kinds)
{
    return ab_is_among(node->line.data, strcspn(node->line.data, " \n"), kinds);
}

bool ab_node_says(const ab_syntax_node *node, const char *phrase)
{
    return memmem(node->line.data, node->line.size, phrase, strlen(phrase));
}

static const char *unqualified(ab_arena *arena, const char *begin, const char *end)
{
    const char *type = ab_arena_format(arena, " %.*s ", (int)(end - begin), begin);
    type = ab_arena_replace(arena, ab_arena_replace(arena, type, " const ", " "), " volatile ", " ");
    return ab_arena_slice(arena, type + 1, strlen(type) - 1 - (type[1] != 0));
}

/* It is the first that is quoted: 'WRITTEN', or 'WRITTEN':'MEANT'. A name may hold a quoted character. */
ab_node_type ab_type_of_node(ab_arena *arena, const ab_syntax_node *node)
{
    const char *end = node->line.data + node->line.size, *parts[2] = {"", ""};
    const char *open = memchr(node->line.data, '\'', node->line.size);
    for (int i = 0; open && i < 2; i++) {
        const char *close = open + 1;
        for (int depth = 0; close < end && (*close != '\'' || depth > 0); close++)
            depth += (*close == '<' || *close == '(') - (*close == '>' || *close == ')');
        parts[i] = parts[1] = unqualified(arena, open + 1, close);
        open = close < end && ab_starts_with(close, "':'") ? close + 2 : NULL;
    }
    return (ab_node_type){parts[0], parts[1]};
}
