/* Types, sizes and likely slips, in words. */
#ifndef FERRY_CORE_WORDS_H
#define FERRY_CORE_WORDS_H

#include <ferry/type.h>

/* Returned by value, so that several can serve one format. */
struct words {
    char text[160];
};

struct words ferry__type_words(ferry_type type);
struct words ferry__count_words(size_t count, ferry_type type);
struct words ferry__bytes_words(size_t bytes);
struct words ferry__shape_words(const size_t extent[3], size_t element_bytes);
#define TYPE_NAME(type) ferry__type_words(type).text                                /* float */
#define ELEMENTS(count, type) ferry__count_words(count, type).text                  /* 12 floats */
#define BYTES(bytes) ferry__bytes_words(bytes).text                                 /* 1.5 MiB */
#define SHAPE(extent, element_bytes) ferry__shape_words(extent, element_bytes).text /* 640x480 */

/* These append a question to the message, if the numbers look like a mix-up of units. */
bool ferry__hint_at_ratio(size_t got, size_t expected, ferry_type type);
void ferry__hint_at_overrun(size_t offset, size_t count, size_t length, ferry_type type);

static inline bool types_match(ferry_type a, ferry_type b)
{
    return FERRY_TYPE_KIND(a) == FERRY_TYPE_KIND(b) && FERRY_TYPE_BYTES(a) == FERRY_TYPE_BYTES(b);
}

static inline bool is_type(ferry_type type)
{
    size_t alignment = FERRY_TYPE_ALIGNMENT(type);
    return FERRY_TYPE_KIND(type) >= FERRY_STRUCT && FERRY_TYPE_KIND(type) <= FERRY_FLOAT &&
           FERRY_TYPE_BYTES(type) > 0 && alignment > 0 && (alignment & (alignment - 1)) == 0;
}

#endif
