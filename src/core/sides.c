#include "core/sides.h"

#include "base/numbers.h"
#include "transfer/transfer.h"

#include <string.h>

static ferry_type type_of(struct side side)
{
    return side.access ? side.access->type : side.host->type;
}

static const size_t *extent_of(struct side side)
{
    return side.access ? side.access->shape.extent : side.host->extent;
}

static struct place place_of(struct side side)
{
    return side.access ? ferry__access_place(side.access)
                       : (struct place){PLACE_HOST, side.host->memory};
}

static bool is_texture(struct side side)
{
    return side.access && side.access->memory->source == FROM_TEXTURE;
}

static bool has_channels_of(struct side side, struct side other)
{
    return is_texture(side) && types_match(side.access->memory->texture.channel, type_of(other));
}

/* Whether its elements can be read in any shape. A texture's never can, so that both
 * devices agree. */
static bool is_flexible(struct side side, const struct place *place)
{
    return !is_texture(side) && is_packed(place->memory, extent_of(side));
}

static struct words name_of(struct side side)
{
    return side.access ? ferry__access_words(side.access) : (struct words){"host memory"};
}
#define NAME(side) name_of(side).text

static size_t count_of(struct side side)
{
    return capped_volume(extent_of(side)) / FERRY_TYPE_BYTES(type_of(side));
}

static bool may_be_void(struct side side)
{
    return side.host && types_match(side.host->type, FERRY_MAKE_TYPE(FERRY_STRUCT, 1, 1));
}

static ferry_status match(const char *what, struct side to, struct side from, struct copy *copy)
{
    if (!types_match(type_of(to), type_of(from)) && !has_channels_of(to, from) &&
        !has_channels_of(from, to))
        return FAIL(FERRY_WRONG_TYPE, "%s from %s, which holds %s, to %s, which holds %s%s", what,
                    NAME(from), TYPE_NAME(type_of(from)), NAME(to), TYPE_NAME(type_of(to)),
                    may_be_void(to) || may_be_void(from)
                        ? "; if the pointer is a void *, cast it to its elements' type"
                        : "");
    if (capped_volume(extent_of(to)) != capped_volume(extent_of(from))) {
        ferry__error_start("%s of %s from %s to %s, which has %s", what,
                           ELEMENTS(count_of(from), type_of(from)), NAME(from), NAME(to),
                           ELEMENTS(count_of(to), type_of(to)));
        if (types_match(type_of(to), type_of(from)))
            ferry__hint_at_ratio(count_of(to), count_of(from), type_of(to));
        return FERRY_OUT_OF_RANGE;
    }

    *copy = (struct copy){place_of(to), place_of(from)};
    const size_t *extent = extent_of(to);
    if (memcmp(extent, extent_of(from), sizeof copy->extent) == 0 || count_of(to) == 0)
        ;
    else if (is_flexible(from, &copy->from))
        copy->from.memory = packed_at(copy->from.memory.data, extent);
    else if (is_flexible(to, &copy->to))
        copy->to.memory = packed_at(copy->to.memory.data, extent = extent_of(from));
    else
        return FAIL(
            FERRY_OUT_OF_RANGE,
            "%s from %s, whose shape is %s, to %s, whose shape is %s; shapes may differ only "
            "if one side is contiguous",
            what, NAME(from), SHAPE(extent_of(from), FERRY_TYPE_BYTES(type_of(from))), NAME(to),
            SHAPE(extent, FERRY_TYPE_BYTES(type_of(to))));
    memcpy(copy->extent, extent, sizeof copy->extent);
    ferry__copy_simplify(copy);
    return FERRY_OK;
}

ferry_status ferry__match_sides(const char *what, struct side to, struct side from,
                                struct copy *copy)
{
    ferry_status status = match(what, to, from, copy);
    if (status != FERRY_OK && to.access)
        ferry__note_origin(to.access->memory);
    if (status != FERRY_OK && from.access)
        ferry__note_origin(from.access->memory);
    return status;
}
