/* A section is a submission that stays suspended while the user's code does the work. */
#include "core/call.h"
#include "core/submission.h"

struct section {
    struct object object;
    struct queue *queue; /* NULL for a host section */
    bool is_open;
    uint64_t outer; /* the handle of the native section that this one began within */
    struct submission submission;
    size_t access_count;
    struct access accesses[FERRY_MAX_ARGS];
};

/* Contexts form a stack, so native sections must too. */
static thread_local uint64_t innermost;

static ferry_status close_section(struct section *section, ferry_status status)
{
    struct submission *submission = &section->submission;
    section->is_open = false;
    if (section->queue && submission->thread == ferry__thread_number())
        ON(section->queue->device->context, unbind);
    submission->is_opaque = true;
    return ferry__submission_end(submission, status);
}

static void finalize(struct object *object)
{
    struct section *section = (struct section *)object;
    if (section->is_open) /* its device is being closed */
        QUIETLY(close_section(section, FERRY_OK));
    ferry__accesses_release(section->accesses, section->access_count);
    if (section->queue)
        ferry__object_release(&section->queue->object);
    ferry__object_recycle(object);
}

static struct object_class ferry__section_class = {"section", "begun", "ended",
                                                   sizeof(struct section), finalize};

static ferry_status new_section(struct section **section)
{
    FERRY_TRY(ferry__object_new(&ferry__section_class, section));
    (*section)->queue = NULL;
    (*section)->access_count = 0;
    return FERRY_OK;
}

static ferry_status open_section(struct section *section, const char *what, struct lane *lane)
{
    FERRY_TRY(ferry__submission_begin(&section->submission, what, lane, section->accesses,
                                      section->access_count));
    ferry__submission_suspend(&section->submission);
    return FERRY_OK;
}

/* Gives a section that began its handle, and disposes of one that did not. */
static ferry_status settle(struct section *section, ferry_status status, ferry_section *handle)
{
    section->is_open = status == FERRY_OK;
    if (section->is_open)
        handle->id = ferry__object_publish(&section->object,
                                           section->queue ? section->queue->device
                                                          : section->accesses[0].memory->device,
                                           section->submission.what);
    else
        finalize(&section->object);
    return status;
}

static ferry_status check_host_access(const struct access *access, ferry_type type)
{
    if (access->memory->kind == FERRY_DEVICE_MEMORY)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "a host section needs a host buffer, but %s is device memory; download it, or "
                    "use ferry_alloc_mapped",
                    RANGE(access));
    if (!types_match(type, access->type))
        return FAIL(FERRY_WRONG_TYPE, "a host section of %s, which holds %s, has a pointer to %s",
                    RANGE(access), TYPE_NAME(access->type), TYPE_NAME(type));
    return FERRY_OK;
}

static ferry_status open_host(struct section *section, const ferry_arg *arg, ferry_type type,
                              void *data)
{
    struct access *access = &section->accesses[0];
    FERRY_TRY(ferry__access_resolve("host section", &arg->as.range, arg->use, access));
    section->access_count = 1;
    ferry_status status = check_host_access(access, type);
    if (status != FERRY_OK) {
        ferry__note_origin(access->memory);
        return status;
    }
    FERRY_TRY(open_section(section, "host section", NULL));
    memcpy(data, &(char *){access->memory->address + access->shape.begin}, sizeof(char *));
    return FERRY_OK;
}

static ferry_status begin_host(const ferry_arg *access, ferry_type type, void *data,
                               ferry_section *section)
{
    REQUIRE(data);
    REQUIRE(section);
    if (access->use < FERRY_USE_IN || access->use > FERRY_USE_SCRATCH)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "a host section needs ferry_in, ferry_out or ferry_inout");
    struct section *made;
    FERRY_TRY(new_section(&made));
    return settle(made, open_host(made, access, type, data), section);
}

static ferry_status open_native(struct section *section, ferry_native *native,
                                const ferry_arg *args, size_t count)
{
    struct queue *queue = section->queue;
    struct context *context = queue->device->context;
    for (size_t i = 0; i < count; i++, section->access_count++)
        FERRY_TRY(ferry__access_for_kernel("native section", &args[i], queue->device,
                                           &section->accesses[i]));

    struct lane *lane = context->backend->is_host ? NULL : queue->lane;
    FERRY_TRY(open_section(section, "native section", lane));
    ferry_status status = ON(context, bind);
    if (status != FERRY_OK)
        return ferry__submission_end(&section->submission, status);

    native->stream = lane ? (struct CUstream_st *)lane->stream : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct access *access = &section->accesses[i];
        native->pointers[i] = access->use == FERRY_USE_TEXTURE
                                  ? (void *)(uintptr_t)access->memory->texture.sampler.native
                                  : access->memory->mapped + access->shape.begin;
    }
    return FERRY_OK;
}

static ferry_status begin_native(struct queue *queue, ferry_native *native,
                                 const ferry_arg *accesses, size_t count)
{
    REQUIRE(native);
    if (count > FERRY_MAX_ARGS)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "a native section has %zu accesses, past the limit of %d", count,
                    FERRY_MAX_ARGS);
    if (count > 0)
        REQUIRE(accesses);
    struct section *section;
    FERRY_TRY(new_section(&section));
    ferry__object_retain(&queue->object);
    section->queue = queue;
    section->outer = innermost;
    FERRY_TRY(settle(section, open_native(section, native, accesses, count), &native->section));
    innermost = native->section.id;
    return FERRY_OK;
}

static ferry_status require_innermost(ferry_section handle)
{
    struct object *inner;
    /* One that went with its device is in nobody's way. */
    if (innermost == handle.id || QUIETLY(ferry__object_peek(innermost, NULL, &inner)) != FERRY_OK)
        return FERRY_OK;
    ferry__error_start("a native section must end after those that began within it");
    ferry__error_note(ferry__object_site(inner), "one that is still open began here");
    return FERRY_INVALID_ARGUMENT;
}

static ferry_status end(struct section *section, ferry_section handle, bool is_native,
                        bool succeeded)
{
    const char *what = section->submission.what;
    ferry_status status = FERRY_OK;
    if (is_native != (section->queue != NULL))
        status = FAIL(FERRY_INVALID_ARGUMENT, "a %s ends with ferry_%s_end", what,
                      is_native ? "host" : "native");
    else if (is_native && section->submission.thread != ferry__thread_number())
        status = FAIL(FERRY_INVALID_ARGUMENT,
                      "a native section must end on the thread that began it, where its context "
                      "is current");
    else if (is_native)
        status = require_innermost(handle);
    if (status != FERRY_OK) {
        ferry__error_note(ferry__object_site(&section->object), "the %s began here", what);
        return status;
    }

    FERRY_TRY(ferry__release_handle(handle.id, &ferry__section_class));
    if (is_native)
        innermost = section->outer;
    if (!succeeded) {
        status = FAIL(FERRY_USER_ERROR, "the work of a native section failed");
        ferry__error_note(ferry__object_site(&section->object), "the %s began here", what);
    }
    return close_section(section, status);
}

ferry_status ferry_host_begin_at(ferry_site site, ferry_arg access, ferry_type type, void *data,
                                 ferry_section *section)
{
    CLEAR(section);
    CLEAR((char **)data);
    return API_CALL(site, ferry__conclude(begin_host(&access, type, data, section),
                                          (ferry_queue){0}, &access, 1));
}

ferry_status ferry_host_end_at(ferry_site site, ferry_section handle)
{
    return RELEASE_CALL(site, handle,
                        WITH_OBJECT(section, handle, end(section, handle, false, true)));
}

ferry_status ferry_native_begin_at(ferry_site site, ferry_queue handle, ferry_native *native,
                                   const ferry_arg *accesses, size_t access_count)
{
    CLEAR(native);
    return API_CALL(
        site, ferry__conclude(
                  WITH_OBJECT(queue, handle, begin_native(queue, native, accesses, access_count)),
                  handle, accesses, access_count));
}

ferry_status ferry_native_end_at(ferry_site site, ferry_section handle, bool succeeded)
{
    return RELEASE_CALL(site, handle,
                        WITH_OBJECT(section, handle, end(section, handle, true, succeeded)));
}
