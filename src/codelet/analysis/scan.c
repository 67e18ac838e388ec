#include "codelet/analysis/scan.h"

#include "base/text.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The end of the literal whose opening quote is at `text`. Preprocessing has joined continued lines. */
static const char *skip_literal(const char *text)
{
    const char quote = *text++;
    for (; *text && *text != quote && *text != '\n'; text++)
        text += text[0] == '\\' && text[1] && text[1] != '\n';
    return text + (*text == quote);
}

static const char *skip_raw_string(ab_arena *arena, const char *quote)
{
    enum { LONGEST_DELIMITER = 16 };
    int length = 0;
    while (length < LONGEST_DELIMITER && quote[1 + length] && quote[1 + length] != '(')
        length++;
    const char *closer = ab_arena_format(arena, ")%.*s\"", length, quote + 1);
    const char *end = strstr(quote, closer);
    return end ? end + strlen(closer) : quote + 1;
}

static const char *skip_word(const char *text)
{
    const bool is_number = is_digit(*text);
    while (ab_is_word_letter(*text) || (is_number && *text == '\'' && ab_is_word_letter(text[1])))
        text++;
    return text;
}

static const char *read_file_name(ab_arena *arena, const char *text, const char *end)
{
    char *name = ab_arena_alloc(arena, (size_t)(end - text) + 1, 1), *out = name;
    while (text < end) {
        if (text[0] == '\\' && end - text > 3 && is_digit(text[1])) {
            *out++ = (char)((text[1] - '0') * 64 + (text[2] - '0') * 8 + (text[3] - '0'));
            text += 4;
        } else {
            text += *text == '\\';
            *out++ = *text++;
        }
    }
    return name;
}

/* `*system_depth` counts the open files from the outermost system header inwards. */
static void read_marker(ab_scan *scan, ab_line_marker marker, size_t *system_depth)
{
    ab_arena *arena = scan->workspace->arena;
    const char *end = marker.text + marker.length, *quote = memchr(marker.text, '"', marker.length);
    if (!quote)
        return;
    const char *flags = skip_literal(quote);
    marker.number = strtoul(marker.text + 1, NULL, 10);
    marker.file = read_file_name(arena, quote + 1, flags - 1);
    marker.flags = ab_arena_slice(arena, flags, (size_t)(end - flags));

    if (strchr(marker.flags, '1')) {
        const bool is_own = ab_starts_with(marker.file, scan->workspace->headers);
        *system_depth += *system_depth || is_own || strchr(marker.flags, '3');
        ab_words *headers = *system_depth ? &scan->system_headers : &scan->user_headers;
        if (!is_own && *marker.file != '<' && !ab_words_have(headers, marker.file))
            AB_APPEND(arena, headers, marker.file);
    } else if (strchr(marker.flags, '2') && *system_depth) {
        --*system_depth;
    }
    marker.is_system = *system_depth > 0;
    AB_APPEND(arena, &scan->markers, marker);
}

static ab_token read_token(ab_arena *arena, const char *text, bool begins_line)
{
    ab_token token = {.text = text, .kind = AB_TOKEN_SIGN, .body = AB_ABSENT};
    const char *end = text + 1;
    if (*text == '#' && begins_line) {
        token.kind = AB_TOKEN_PRAGMA;
        end = strchrnul(text, '\n');
    } else if (*text == '"' || *text == '\'') {
        token.kind = AB_TOKEN_STRING;
        end = skip_literal(text);
    } else if (ab_is_word_letter(*text)) {
        end = skip_word(text);
        const bool is_raw = *end == '"' && ab_is_among(text, (size_t)(end - text), "R LR uR UR u8R");
        token.kind = is_raw ? AB_TOKEN_STRING : AB_TOKEN_WORD;
        end = is_raw ? skip_raw_string(arena, end) : end;
    }
    token.length = (size_t)(end - text);
    return token;
}

static void read_tokens(ab_scan *scan)
{
    ab_arena *arena = scan->workspace->arena;
    size_t system_depth = 0;
    for (const char *at = scan->text; *at;) {
        const bool begins_line = at == scan->text || at[-1] == '\n';
        if (strchr(" \t\r\f\v\n", *at)) {
            at++;
        } else if (begins_line && ab_starts_with(at, "# ") && is_digit(at[2])) {
            const size_t length = strcspn(at, "\n");
            read_marker(scan, (ab_line_marker){.text = at, .length = length}, &system_depth);
            at += length;
        } else if (system_depth) {
            at = strchrnul(at, '\n');
        } else {
            ab_token token = read_token(arena, at, begins_line);
            token.partner = scan->tokens.count;
            AB_APPEND(arena, &scan->tokens, token);
            at += token.length;
        }
    }
}

static void pair_brackets(ab_scan *scan)
{
    AB_ARRAY(size_t) open = {0};
    for (size_t i = 0; i < scan->tokens.count; i++) {
        if (ab_token_is(scan, i, "( [ {"))
            AB_APPEND(scan->workspace->arena, &open, i);
        else if (ab_token_is(scan, i, ") ] }") && open.count)
            scan->tokens.items[open.items[--open.count]].partner = i;
    }
}

/* Whether the brace at `brace` opens a function, given the declaration that begins at `head`. */
static bool opens_function(const ab_scan *scan, size_t head, size_t brace)
{
    int angles = 0;
    for (size_t i = head; i < brace && !ab_token_is(scan, i, "namespace");
         i = scan->tokens.items[i].partner + 1) {
        angles += ab_token_is(scan, i, "<") - ab_token_is(scan, i, ">");
        if (ab_token_is(scan, i, "operator") || (angles <= 0 && ab_token_is(scan, i, "(") &&
                                                 !ab_token_is(scan, i - 1, "__attribute__ alignas decltype")))
            return true;
    }
    return false;
}

static void find_bodies(ab_scan *scan)
{
    ab_token *tokens = scan->tokens.items;
    for (size_t i = 0, head = 0; i < scan->tokens.count; i++) {
        if (ab_token_is(scan, i, "{") && opens_function(scan, head, i))
            for (size_t brace = i, j = i; j <= tokens[brace].partner; i = j++)
                tokens[j].body = brace;
        if (ab_token_is(scan, i, "; { }"))
            head = i + 1;
    }
}

ab_scan ab_scan_text(ab_workspace *workspace, const char *text)
{
    ab_scan scan = {.workspace = workspace, .text = text};
    read_tokens(&scan);
    pair_brackets(&scan);
    find_bodies(&scan);
    return scan;
}

bool ab_token_is(const ab_scan *scan, size_t index, const char *list)
{
    return index < scan->tokens.count &&
           ab_is_among(scan->tokens.items[index].text, scan->tokens.items[index].length, list);
}

bool ab_scan_mentions(const ab_scan *scan, const char *list)
{
    for (size_t i = 0; i < scan->tokens.count; i++)
        if (ab_token_is(scan, i, list))
            return true;
    return false;
}

void ab_scan_insert_after(ab_scan *scan, size_t index, const char *text)
{
    ab_arena *arena = scan->workspace->arena;
    ab_token *token = &scan->tokens.items[index];
    token->replacement = token->replacement
                             ? ab_arena_format(arena, "%s%s", token->replacement, text)
                             : ab_arena_format(arena, "%.*s%s", (int)token->length, token->text, text);
}

void ab_scan_replace(ab_scan *scan, size_t first, size_t last, const char *replacement)
{
    for (size_t i = first; i <= last; i++)
        scan->tokens.items[i].replacement = i == first ? replacement : "";
}

static void write_marker(FILE *out, ab_workspace *workspace, const ab_line_marker *marker)
{
    const char *file = marker->file;
    if (ab_starts_with(file, workspace->directory))
        file = ab_workspace_hide(workspace, file);
    fprintf(out, "# %zu \"", marker->number);
    for (; *file; file++)
        if (strchr("\"\\\n", *file))
            fprintf(out, "\\%03o", *file);
        else
            fputc(*file, out);
    /* Abele's own headers become system headers, which the user's warning flags do not reach. */
    fprintf(out, "\"%s%s", marker->flags, marker->is_system && !strchr(marker->flags, '3') ? " 3" : "");
}

/* Later tokens keep their columns if they can. */
static void write_replacement(FILE *out, const ab_token *token)
{
    fputs(token->replacement, out);
    for (size_t i = strlen(token->replacement); i < token->length; i++)
        fputc(token->text[i] == '\n' ? '\n' : ' ', out);
}

char *ab_scan_write(const ab_scan *scan)
{
    ab_text text;
    FILE *out = ab_text_open(&text);
    const char *copied = scan->text;
    for (size_t t = 0, m = 0; t < scan->tokens.count || m < scan->markers.count;) {
        if (t == scan->tokens.count ||
            (m < scan->markers.count && scan->markers.items[m].text < scan->tokens.items[t].text)) {
            const ab_line_marker *marker = &scan->markers.items[m++];
            fwrite(copied, 1, (size_t)(marker->text - copied), out);
            write_marker(out, scan->workspace, marker);
            copied = marker->text + marker->length;
        } else if (scan->tokens.items[t++].replacement) {
            const ab_token *token = &scan->tokens.items[t - 1];
            fwrite(copied, 1, (size_t)(token->text - copied), out);
            write_replacement(out, token);
            copied = token->text + token->length;
        }
    }
    fputs(copied, out);
    return ab_arena_adopt(scan->workspace->arena, ab_text_close(&text));
}
