#include "core/access.h"

#include "base/numbers.h"

#include <stdio.h>

static void select_box(struct access *access, const size_t origin[3], const size_t extent[3],
                       size_t width, size_t height)
{
    size_t element = FERRY_TYPE_BYTES(access->memory->type);
    struct box *shape = &access->shape;
    *shape = (struct box){
        .extent = {extent[0] * element, extent[1], extent[2]},
        .row = width * element,
        .plane = width * height * element,
    };
    shape->begin = origin[0] * element + origin[1] * shape->row + origin[2] * shape->plane;
    access->type = access->memory->type;
    access->ledger = access->memory->ledger;
    access->box = ferry__box_simplified(*shape);
    access->box.begin += access->memory->ledger_origin;
}

/* The common case of the above. */
static void select_run(struct access *access, size_t offset, size_t count)
{
    const struct memory *memory = access->memory;
    size_t element = FERRY_TYPE_BYTES(memory->type);
    access->type = memory->type;
    access->ledger = memory->ledger;
    access->shape = box_of_run(offset * element, count * element);
    access->box = box_of_run(memory->ledger_origin + offset * element, count * element);
}

static void size_of(const struct memory *memory, size_t size[3])
{
    const ferry_sampler *sampler = &memory->texture.sampler;
    bool is_texture = memory->source == FROM_TEXTURE;
    size[0] = is_texture ? (size_t)sampler->width : memory->count;
    size[1] = is_texture ? (size_t)sampler->height : 1;
    size[2] = is_texture ? (size_t)sampler->depth : 1;
}

static void select_all(struct access *access)
{
    size_t size[3];
    size_of(access->memory, size);
    if (access->memory->source == FROM_TEXTURE)
        select_box(access, (size_t[3]){0}, size, size[0], size[1]);
    else
        select_run(access, 0, size[0]);
}

struct access ferry__access_all(struct memory *memory, ferry_use use)
{
    struct access access = {.memory = memory, .use = use};
    select_all(&access);
    return access;
}

static ferry_status select_slice(const char *what, const ferry_range *range, struct access *access)
{
    const struct memory *memory = access->memory;
    size_t offset = range->origin[0], count = range->extent[0];
    if (capped_sum(offset, count) <= memory->count) {
        select_run(access, offset, count);
        return FERRY_OK;
    }
    if (capped_sum(offset, count) < SIZE_MAX)
        ferry__error_start("%s of \"%s\"[%zu, %zu)", what, LABEL(memory), offset, offset + count);
    else
        ferry__error_start("%s of %zu elements at %zu in \"%s\"", what, count, offset,
                           LABEL(memory));
    ferry__error_append(" runs past the end of its %s", ELEMENTS(memory->count, memory->type));
    ferry__hint_at_overrun(offset, count, memory->count, memory->type);
    return FERRY_OUT_OF_RANGE;
}

static ferry_status select_strided(const char *what, const ferry_range *range,
                                   struct access *access)
{
    const struct memory *memory = access->memory;
    const size_t *at = range->origin, *extent = range->extent;
    size_t end[3], size[3];
    for (int axis = 0; axis < 3; axis++)
        end[axis] = capped_sum(at[axis], extent[axis]);
    size_of(memory, size);

    bool is_texture = memory->source == FROM_TEXTURE;
    size_t width = is_texture ? size[0] : range->width;
    size_t height = is_texture ? size[1] : range->rank == 3 ? range->height : end[1];
    /* The last row of a pitched image may stop short of the pitch. */
    size_t last_row =
        capped_sum(capped_product(larger(end[2], 1) - 1, height), larger(end[1], 1) - 1);
    size_t needed = capped_sum(capped_product(last_row, width), end[0]);
    bool is_empty = capped_volume(extent) == 0;
    bool in_rows = end[0] <= width && end[1] <= height;
    if (in_rows && (needed <= memory->count || is_empty)) {
        /* A stride that no second row or plane bounds could overflow in bytes. */
        select_box(access, is_empty ? (size_t[3]){0} : at, is_empty ? (size_t[]){0, 1, 1} : extent,
                   smaller(width, memory->count), end[2] > 1 ? height : end[1]);
        return FERRY_OK;
    }

    ferry__error_start("%s of %s elements at (%zu, %zu", what, SHAPE(extent, 1), at[0], at[1]);
    if (range->rank == 3)
        ferry__error_append(", %zu", at[2]);
    ferry__error_append(") in \"%s\" runs past the end of ", LABEL(memory));
    if (is_texture)
        ferry__error_append("its %s texels", SHAPE(size, 1));
    else if (!in_rows)
        ferry__error_append("its %s of %zu", end[0] > width ? "rows" : "planes, with a height",
                            end[0] > width ? width : height);
    else
        ferry__error_append("its %s: with rows of %zu it needs %zu",
                            ELEMENTS(memory->count, memory->type), width, needed);
    if (in_rows && !is_texture)
        ferry__hint_at_ratio(capped_volume((size_t[]){width, height, end[2]}), memory->count,
                             memory->type);
    return FERRY_OUT_OF_RANGE;
}

static ferry_status view_as(const char *what, ferry_type view, struct access *access)
{
    if (!is_type(view))
        return FAIL(FERRY_INVALID_ARGUMENT, "%s views %s as 0x%llx, which is no type", what,
                    RANGE(access), (unsigned long long)view);
    const struct box *shape = &access->shape;
    size_t bytes = FERRY_TYPE_BYTES(view);
    bool has_rows = shape->extent[1] * shape->extent[2] > 1;
    if (shape->extent[0] % bytes != 0 || (has_rows && shape->row % bytes != 0))
        return FAIL(FERRY_WRONG_TYPE,
                    "%s views %s as %s, but %s %zu bytes hold no whole number of them", what,
                    RANGE(access), TYPE_NAME(view), has_rows ? "its rows'" : "its",
                    shape->extent[0] % bytes != 0 ? shape->extent[0] : shape->row);
    if (((uintptr_t)access->memory->address + shape->begin) % FERRY_TYPE_ALIGNMENT(view) != 0)
        return FAIL(FERRY_WRONG_TYPE, "%s views %s as %s, but it is not aligned to %zu bytes", what,
                    RANGE(access), TYPE_NAME(view), FERRY_TYPE_ALIGNMENT(view));
    access->type = view;
    return FERRY_OK;
}

static ferry_status select_range(const char *what, const ferry_range *range, struct access *access)
{
    const struct memory *memory = access->memory;
    if (range->rank == 0)
        select_all(access);
    else if (range->rank == 1 && memory->source != FROM_TEXTURE)
        FERRY_TRY(select_slice(what, range, access));
    else if (range->rank == 2 || range->rank == 3)
        FERRY_TRY(select_strided(what, range, access));
    else
        return FAIL(FERRY_INVALID_ARGUMENT, "%s of \"%s\" has a range of rank %d", what,
                    LABEL(memory), range->rank);
    if (range->view)
        FERRY_TRY(view_as(what, range->view, access));
    if (memory->read_only && use_writes(access->use) && access->use != USE_FENCE)
        return FAIL(FERRY_INVALID_ARGUMENT, "%s writes %s, which was made of a const pointer", what,
                    RANGE(access));
    return FERRY_OK;
}

static ferry_status give_up(struct access *access, ferry_status status)
{
    if (status != FERRY_WRONG_DEVICE)
        ferry__note_origin(access->memory);
    ferry__object_release(&access->memory->object);
    return status;
}

ferry_status ferry__access_resolve(const char *what, const ferry_range *range, ferry_use use,
                                   struct access *access)
{
    bool is_texture =
        use == FERRY_USE_TEXTURE || ferry__object_class_of(range->id) == &ferry__texture_class;
    FERRY_TRY(ferry__object_acquire(
        range->id, is_texture ? &ferry__texture_class : &ferry__buffer_class, &access->memory));
    access->id = range->id;
    access->use = use;
    access->step = 0;
    ferry_status status = select_range(what, range, access);
    return status == FERRY_OK ? status : give_up(access, status);
}

static ferry_status check_reach(const char *what, const struct device *device,
                                const struct access *access)
{
    const struct memory *memory = access->memory;
    FERRY_TRY(ferry__require_device(&memory->object, device, what));
    if (memory->source == FROM_TEXTURE && access->use != FERRY_USE_TEXTURE)
        return FAIL(FERRY_WRONG_TYPE,
                    "%s takes texture \"%s\" as memory; pass it with ferry_sampled", what,
                    LABEL(memory));
    if (memory->kind == FERRY_PINNED_MEMORY)
        return FAIL(FERRY_UNSUPPORTED, "%s cannot reach \"%s\": it is pinned host memory, %s", what,
                    LABEL(memory),
                    device->info.can_map ? "but not mapped; use ferry_alloc_mapped, or copy it"
                                         : "and the device cannot map");
    return FERRY_OK;
}

ferry_status ferry__access_for_kernel(const char *what, const ferry_arg *arg,
                                      const struct device *device, struct access *access)
{
    if (arg->use < FERRY_USE_IN || arg->use > FERRY_USE_TEXTURE || arg->use == FERRY_USE_VALUE)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "%s needs ferry_in, ferry_out, ferry_inout, "
                    "ferry_scratch or ferry_sampled here",
                    what);
    FERRY_TRY(ferry__access_resolve(what, &arg->as.range, arg->use, access));
    ferry_status status = check_reach(what, device, access);
    return status == FERRY_OK ? status : give_up(access, status);
}

void ferry__accesses_release(struct access *accesses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ferry__object_release(&accesses[i].memory->object);
}

static void origin_of(const struct box *shape, size_t origin[3])
{
    size_t row = larger(shape->row, 1), plane = larger(shape->plane, 1);
    origin[0] = shape->begin % row;
    origin[1] = shape->begin % plane / row;
    origin[2] = shape->begin / plane;
}

struct place ferry__access_place(const struct access *access)
{
    const struct memory *memory = access->memory;
    const struct box *shape = &access->shape;
    struct place place = {.context = memory->device->context};
    if (memory->address) {
        place.kind = cpu_can_reach(memory) ? PLACE_HOST : PLACE_DEVICE;
        place.memory = (struct strided){memory->address + shape->begin, (ptrdiff_t)shape->row,
                                        (ptrdiff_t)shape->plane};
    } else {
        place.kind = PLACE_ARRAY;
        place.array = memory->texture.storage.array;
        origin_of(shape, place.origin);
    }
    return place;
}

// NOLINTBEGIN(clang-analyzer-core.DivideZero): no memory is made with elements of no bytes
struct words ferry__access_words(const struct access *access)
{
    const struct box *shape = &access->shape;
    size_t element = FERRY_TYPE_BYTES(access->memory->type), at[3];
    struct words words;
    origin_of(shape, at);
    if (shape->extent[1] * shape->extent[2] == 1)
        snprintf(words.text, sizeof words.text, "\"%s\"[%zu, %zu)", LABEL(access->memory),
                 shape->begin / element, (shape->begin + shape->extent[0]) / element);
    else if (at[2] + shape->extent[2] == 1)
        snprintf(words.text, sizeof words.text, "\"%s\"[%.42s at (%zu, %zu)]",
                 LABEL(access->memory), SHAPE(shape->extent, element), at[0] / element, at[1]);
    else
        snprintf(words.text, sizeof words.text, "\"%s\"[%.42s at (%zu, %zu, %zu)]",
                 LABEL(access->memory), SHAPE(shape->extent, element), at[0] / element, at[1],
                 at[2]);
    return words;
}
// NOLINTEND(clang-analyzer-core.DivideZero)
