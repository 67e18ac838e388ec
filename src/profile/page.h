/* The report: one HTML file that holds a profile and the scripts in page/ that show it. */
#ifndef AB_PROFILE_PAGE_H
#define AB_PROFILE_PAGE_H

/* The page for the text of a profile, which must be valid JSON. The caller frees it. */
char *ab_profile_page(const char *json) __attribute__((returns_nonnull));

/* What cmake/EmbedReportPage.cmake makes of page/. */
extern const char ab_page_template[];

#endif
