#include "check/model/signature.h"

#include <stdio.h>

struct slice {
    const char *text;
    size_t length;
};

static const struct scalar {
    const char *name, *vector_stem;
    unsigned size;
    enum parameter_kind kind;
} scalars[] = {
    {"bool", NULL, 1, PARAMETER_INTEGER},
    {"char", "char", 1, PARAMETER_INTEGER},
    {"signed char", NULL, 1, PARAMETER_INTEGER},
    {"unsigned char", "uchar", 1, PARAMETER_INTEGER},
    {"short", "short", 2, PARAMETER_INTEGER},
    {"unsigned short", "ushort", 2, PARAMETER_INTEGER},
    {"int", "int", 4, PARAMETER_INTEGER},
    {"unsigned int", "uint", 4, PARAMETER_INTEGER},
    {"long", "long", 8, PARAMETER_INTEGER},
    {"unsigned long", "ulong", 8, PARAMETER_INTEGER},
    {"long long", "longlong", 8, PARAMETER_INTEGER},
    {"unsigned long long", "ulonglong", 8, PARAMETER_HANDLE},
    {"__half", "__half", 2, PARAMETER_REAL},
    {"__nv_bfloat16", "__nv_bfloat16", 2, PARAMETER_REAL},
    {"float", "float", 4, PARAMETER_REAL},
    {"double", "double", 8, PARAMETER_REAL},
};

static bool equals(struct slice slice, const char *text)
{
    return text && strlen(text) == slice.length && memcmp(slice.text, text, slice.length) == 0;
}

static bool cut_suffix(struct slice *slice, const char *suffix)
{
    size_t length = strlen(suffix);
    if (slice->length < length || memcmp(slice->text + slice->length - length, suffix, length) != 0)
        return false;
    slice->length -= length;
    return true;
}

static void describe_target(struct parameter *pointer, struct slice type)
{
    pointer->is_signal = cut_suffix(&type, " volatile") ||
                         memmem(type.text, type.length, "atomic", strlen("atomic"));
    pointer->is_const = cut_suffix(&type, " const");
    if (type.length == 0)
        return;
    struct slice stem = {type.text, type.length - 1};
    unsigned lanes = (unsigned)(type.text[stem.length] - '0');
    if (type.text[stem.length] == '*')
        pointer->element = pointer->alignment = sizeof(uint64_t);
    for (const struct scalar *scalar = scalars; scalar < scalars + COUNT_OF(scalars); scalar++) {
        if (equals(type, scalar->name)) {
            pointer->element = pointer->alignment = scalar->size;
        } else if (lanes >= 1 && lanes <= 4 && equals(stem, scalar->vector_stem)) {
            pointer->element = lanes * scalar->size;
            pointer->alignment = lanes == 3 ? scalar->size : smaller(pointer->element, 16);
        }
    }
}

static struct parameter parse_parameter(struct slice type)
{
    struct parameter parameter = {PARAMETER_UNKNOWN};
    cut_suffix(&type, " restrict");
    cut_suffix(&type, " const");
    if (cut_suffix(&type, "*")) {
        parameter.kind = PARAMETER_POINTER;
        describe_target(&parameter, type);
        return parameter;
    }
    for (const struct scalar *scalar = scalars; scalar < scalars + COUNT_OF(scalars); scalar++)
        if (equals(type, scalar->name))
            parameter.kind = scalar->kind;
    return parameter;
}

static int nesting(char c)
{
    return (c == '(' || c == '<' || c == '{') - (c == ')' || c == '>' || c == '}');
}

/* Removes a final "(...)" or "<...>" from the slice, and returns what was inside it. */
static struct slice cut_brackets(struct slice *slice, char closing)
{
    if (slice->length == 0 || slice->text[slice->length - 1] != closing)
        return (struct slice){0};
    size_t end = slice->length - 1;
    int depth = 0;
    for (size_t i = end + 1; i-- > 0;) {
        depth += nesting(slice->text[i]);
        if (depth == 0) {
            slice->length = i;
            return (struct slice){slice->text + i + 1, end - i - 1};
        }
    }
    return (struct slice){0};
}

void signature_parse(struct signature *signature, const char *text)
{
    struct slice name = {text, strlen(text)};
    struct slice list = cut_brackets(&name, ')');
    cut_brackets(&name, '>');
    size_t start = name.length;
    while (start > 0 && text[start - 1] != ' ' && text[start - 1] != ':')
        start--;
    snprintf(signature->name, sizeof signature->name, "%.*s",
             (int)smaller(name.length - start, sizeof signature->name), text + start);

    int depth = 0;
    for (size_t i = 0, first = 0; list.length > 0 && i <= list.length; i++) {
        if (i < list.length && (depth += nesting(list.text[i]), depth != 0 || list.text[i] != ','))
            continue;
        while (first < i && list.text[first] == ' ')
            first++;
        LIST_ADD(signature->parameters,
                 parse_parameter((struct slice){list.text + first, i - first}));
        first = i + 1;
    }
}
