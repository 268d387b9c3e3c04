/* Putting findings into words. */
#include "check/rules/rules.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name, *fix;
} catalog[] = {
#define RULE_TEXT(id, name, fix) {name, fix},
    RULES(RULE_TEXT)
#undef RULE_TEXT
};

const char *rule_name(enum rule rule)
{
    return catalog[rule].name;
}

const char *rule_fix(enum rule rule)
{
    return catalog[rule].fix;
}

__attribute__((format(printf, 2, 0))) static void append(struct finding *finding,
                                                         const char *format, va_list arguments)
{
    char *text = finding->mentions[finding->mention_count - 1].text;
    size_t used = strlen(text);
    vsnprintf(text + used, sizeof finding->mentions->text - used, format, arguments);
}

static void open_mention(struct finding *finding, struct site *site)
{
    struct mention *mention = &finding->mentions[finding->mention_count++];
    mention->site = site;
    mention->text[0] = '\0';
}

#define APPEND_ARGUMENTS(finding, format)                                                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    append(finding, format, arguments);                                                            \
    va_end(arguments)

void finding_begin(struct finding *finding, enum rule rule, enum severity severity,
                   struct site *site, const char *format, ...)
{
    finding->rule = rule;
    finding->severity = severity;
    finding->mention_count = 0;
    open_mention(finding, site);
    APPEND_ARGUMENTS(finding, format);
}

void finding_add(struct finding *finding, const char *format, ...)
{
    APPEND_ARGUMENTS(finding, format);
}

void finding_mention(struct finding *finding, struct site *site, const char *format, ...)
{
    if (!site || finding->mention_count == COUNT_OF(finding->mentions))
        return;
    open_mention(finding, site);
    APPEND_ARGUMENTS(finding, format);
}

void mention_allocation(struct finding *finding, const struct allocation *allocation)
{
    if (allocation->freed)
        finding_mention(finding, allocation->freed, "%s freed the memory here",
                        allocation->freed->api);
    if (allocation->kind != MEMORY_SYMBOL)
        finding_mention(finding, allocation->created, "%s %s the %" PRIu64 " bytes here",
                        allocation->created->api,
                        allocation->kind == MEMORY_REGISTERED ? "registered" : "allocated",
                        allocation->size);
}

void mention_block(struct finding *finding, const struct host_block *block)
{
    finding_mention(finding, block->origin,
                    "the %" PRIu64 " bytes of host memory were allocated here", block->size);
}

struct label label_of(const struct checker *checker, const struct site *site, uint64_t kernel)
{
    struct label label;
    struct object *object = kernel ? object_find(&checker->model, OBJECT_KERNEL, kernel, 0) : NULL;
    if (object)
        snprintf(label.text, sizeof label.text, "kernel %s", object->as_kernel.signature.name);
    else
        snprintf(label.text, sizeof label.text, "%s", site->api);
    return label;
}
