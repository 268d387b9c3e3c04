/* Finding, describing and opening devices by name. */
#include "base/numbers.h"
#include "core/call.h"
#include "core/device.h"

#include <ctype.h>
#include <stdlib.h>

#define LIST_VARIABLE "FERRY_DEVICES"

struct device_name {
    const struct backend *backend;
    int ordinal;
    bool is_private;
};

struct name_list {
    struct device_name names[FERRY_MAX_DEVICES];
    size_t count;
};

/* A piece of a longer text. */
struct word {
    const char *text;
    size_t length;
};

static struct word trimmed(const char *text, size_t length)
{
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    while (length > 0 && isspace((unsigned char)*text))
        text++, length--;
    return (struct word){text, length};
}

static bool skip(struct word *word, const char *prefix)
{
    size_t length = strlen(prefix);
    if (word->length < length || strncasecmp(word->text, prefix, length) != 0)
        return false;
    *word = (struct word){word->text + length, word->length - length};
    return true;
}

static bool is(struct word word, const char *text)
{
    return skip(&word, text) && word.length == 0;
}

static bool parse_name(struct word word, struct device_name *name)
{
    *name = (struct device_name){skip(&word, "cuda")  ? &ferry__cuda_backend
                                 : skip(&word, "cpu") ? &ferry__cpu_backend
                                                      : NULL};
    if (skip(&word, ":")) {
        size_t digits = 0;
        for (; digits < smaller(word.length, 9) && isdigit((unsigned char)word.text[digits]);
             digits++)
            name->ordinal = 10 * name->ordinal + (word.text[digits] - '0');
        if (digits == 0)
            return false;
        word = (struct word){word.text + digits, word.length - digits};
    }
    name->is_private = name->backend == &ferry__cuda_backend && skip(&word, "/private");
    return name->backend && word.length == 0;
}

static ferry_status add(struct name_list *list, struct device_name name)
{
    if (list->count == FERRY_MAX_DEVICES)
        return FAIL(FERRY_INVALID_ARGUMENT, "the list has more than %d devices, which is the limit",
                    FERRY_MAX_DEVICES);
    list->names[list->count++] = name;
    return FERRY_OK;
}

/* The CPU stands in for a missing GPU, but never for a broken one. */
static ferry_status add_gpus(struct name_list *list, bool all)
{
    int gpus;
    if (QUIETLY(ferry__cuda_backend.count(&gpus)) == FERRY_NO_DEVICE)
        return add(list, (struct device_name){&ferry__cpu_backend});
    FERRY_TRY(ferry__cuda_backend.count(&gpus));
    for (int ordinal = 0; ordinal < (all ? gpus : 1); ordinal++)
        FERRY_TRY(add(list, (struct device_name){&ferry__cuda_backend, ordinal}));
    return FERRY_OK;
}

static ferry_status add_list(struct name_list *list, const char *text, bool is_variable);

static ferry_status add_word(struct name_list *list, struct word word, bool is_variable)
{
    const char *variable = is_variable ? NULL : getenv(LIST_VARIABLE);
    if (is(word, "auto") && variable && trimmed(variable, strlen(variable)).length > 0)
        return add_list(list, variable, true);
    if (is(word, "auto") || is(word, "all"))
        return add_gpus(list, is(word, "all"));

    struct device_name name;
    if (!parse_name(word, &name))
        return FAIL(FERRY_NO_DEVICE,
                    "unknown device \"%.*s\"%s: names are auto, cuda, cuda:N, cuda:N/private, cpu "
                    "and cpu:N",
                    (int)smaller(word.length, 64), word.text,
                    is_variable ? " in " LIST_VARIABLE : "");
    return add(list, name);
}

static ferry_status add_list(struct name_list *list, const char *text, bool is_variable)
{
    for (;; text++) {
        const char *end = strchrnul(text, ',');
        FERRY_TRY(add_word(list, trimmed(text, (size_t)(end - text)), is_variable));
        if (!*(text = end))
            return FERRY_OK;
    }
}

static ferry_status require_present(struct device_name name)
{
    int count;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no accepted word leaves a list empty
    ferry_status status = name.backend->count(&count);
    if (status != FERRY_OK)
        ferry__error_note(NO_SITE, "so there is no %s:%d", name.backend->name, name.ordinal);
    else if (name.ordinal >= count)
        return FAIL(FERRY_NO_DEVICE, "there is no %s:%d: the driver sees %d GPU%s",
                    name.backend->name, name.ordinal, count, count == 1 ? "" : "s");
    return status;
}

static ferry_status find_one(const char *name, struct device_name *found)
{
    REQUIRE(name);
    struct word word = trimmed(name, strlen(name));
    if (is(word, "all") || strchr(name, ','))
        return FAIL(FERRY_NO_DEVICE,
                    "\"%.64s\" is a list of devices, and one is needed here; ferry_devices_open "
                    "takes lists",
                    name);
    struct name_list list = {.count = 0};
    FERRY_TRY(add_word(&list, word, false));
    *found = list.names[0];
    return require_present(*found);
}

static ferry_status open_named(struct device_name name, ferry_device *device)
{
    struct context *context;
    FERRY_TRY(name.backend->open(name.ordinal, name.is_private, &context));
    return ferry__device_adopt(context, device);
}

static ferry_status open_one(const char *text, ferry_device *device)
{
    REQUIRE(device);
    struct device_name name;
    FERRY_TRY(find_one(text, &name));
    return open_named(name, device);
}

static ferry_status open_list(const char *list, ferry_device *devices, size_t *count)
{
    REQUIRE(list);
    REQUIRE(devices);
    REQUIRE(count);
    struct name_list found = {.count = 0};
    FERRY_TRY(add_list(&found, list, false));
    for (size_t i = 0; i < found.count; i++)
        FERRY_TRY(require_present(found.names[i]));

    for (size_t i = 0; i < found.count; i++) {
        ferry_status status = open_named(found.names[i], &devices[i]);
        if (status == FERRY_OK)
            continue;
        while (i-- > 0) {
            QUIETLY(ferry__device_close(devices[i]));
            devices[i].id = 0;
        }
        return status;
    }
    *count = found.count;
    return FERRY_OK;
}

static ferry_status describe(const char *text, ferry_device_info *info)
{
    struct device_name name;
    ferry_device_info known;
    FERRY_TRY(find_one(text, &name));
    FERRY_TRY(ferry__describe(name.backend, name.ordinal, name.is_private, &known));
    return WRITE_SIZED(ferry_device_info, info, &known);
}

static ferry_status count_gpus(int *count)
{
    REQUIRE(count);
    return ferry__cuda_backend.count(count);
}

ferry_status ferry_device_open_at(ferry_site site, const char *name, ferry_device *device)
{
    CLEAR(device);
    return API_CALL(site, open_one(name, device));
}

ferry_status ferry_devices_open_at(ferry_site site, const char *list,
                                   ferry_device devices[FERRY_MAX_DEVICES], size_t *count)
{
    CLEAR(count);
    if (devices)
        memset(devices, 0, FERRY_MAX_DEVICES * sizeof *devices);
    return API_CALL(site, open_list(list, devices, count));
}

ferry_status ferry_device_close_at(ferry_site site, ferry_device device)
{
    return RELEASE_CALL(site, device, ferry__device_close(device));
}

ferry_status ferry_device_describe_at(ferry_site site, const char *name, ferry_device_info *info)
{
    return API_CALL(site, describe(name, info));
}

ferry_status ferry_gpu_count_at(ferry_site site, int *count)
{
    CLEAR(count);
    return API_CALL(site, count_gpus(count));
}
