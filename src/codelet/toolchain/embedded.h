/* What cmake/EmbedCodeletHeaders.cmake puts into the library. */
#ifndef AB_CODELET_TOOLCHAIN_EMBEDDED_H
#define AB_CODELET_TOOLCHAIN_EMBEDDED_H

typedef struct ab_embedded_header {
    const char *name; /* as it is included */
    const char *text;
} ab_embedded_header;

/* Ends with a NULL name. */
extern const ab_embedded_header ab_embedded_headers[];

/* A hash of those headers, of src/codelet and of ir: what another version built is never taken for ours. */
extern const char ab_codelet_fingerprint[];

#endif
