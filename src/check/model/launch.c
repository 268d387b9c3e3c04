/* What a kernel does to memory. That is inferred from its parameters, and the inference claims as
 * little as it can: the element that a pointer points at, or the whole allocation when the launch
 * is just its size. */
#include "check/model/model.h"

bool threads_match(const struct launch_size *size, uint64_t count)
{
    return size->threads >= count && size->threads - count < smaller(size->block + 1, count);
}

bool integers_match(const struct launch_size *size, uint64_t count)
{
    for (size_t i = 0; i < size->integer_count; i++) {
        if (size->integers[i] == count)
            return true;
        for (size_t j = 0; j < i; j++)
            if (capped_product(size->integers[i], size->integers[j]) == count)
                return true;
    }
    return false;
}

bool may_be_sampler(const struct work *work, const struct operand *operand)
{
    uint64_t index = operand->argument->index;
    return operand->parameter.kind == PARAMETER_HANDLE && index < 64 &&
           !(work->kernel->as_kernel.not_handles >> index & 1);
}

struct object *sampler_find(const struct model *model, uint64_t handle, uint64_t context)
{
    struct object *texture = object_find(model, OBJECT_TEXTURE, handle, context);
    struct object *surface = object_find(model, OBJECT_SURFACE, handle, context);
    return texture && !(surface && texture->destroyed) ? texture : surface;
}

/* A framework's structs hold dozens of words that point nowhere, or all into one pool. Of a large
 * struct, rules ask only which allocations it reaches, and whether at their start. */
static bool adds_nothing(const struct argument *word, const struct allocation *target,
                         const struct operand *previous)
{
    if (word->size <= TRUSTED_STRUCT_SIZE || word->index != previous->argument->index)
        return false;
    return !target || (target == previous->target && word->value != target->address &&
                       previous->argument->value != target->address);
}

static void find_operands(const struct model *model, struct work *work)
{
    const struct event *event = work->event;
    const struct signature *signature = work->kernel ? &work->kernel->as_kernel.signature : NULL;
    size_t declared = signature ? signature->parameters.count : 0;
    if (event->argument_count == 0)
        return;
    if (event->arguments[event->argument_count - 1].index != declared - 1)
        declared = 0;
    struct allocation *live = NULL; /* the last one that was found */
    for (size_t i = 0; i < event->argument_count; i++) {
        const struct argument *argument = &event->arguments[i];
        struct allocation *target = live && argument->value - live->address < live->size
                                        ? live
                                        : memory_find(&model->memory, argument->value);
        if (target && !target->freed)
            live = target;
        struct operand *operand = &work->operands[work->operand_count];
        if (i > 0 && adds_nothing(argument, target, operand - 1))
            continue;
        work->operand_count++;
        *operand =
            (struct operand){argument, .declared = argument->index < declared, .target = target};
        if (operand->declared)
            operand->parameter = signature->parameters.items[argument->index];
        if (may_be_sampler(work, operand))
            operand->sampler = sampler_find(model, argument->value, event->context);
    }
}

/* What the parameters of a launch have in common. */
struct survey {
    size_t integers;    /* any of which could be an offset */
    size_t could_write; /* parameters through which the kernel could give its result */
    bool has_const, has_struct;
    uint64_t first_pointer;
    const struct operand *last_output; /* the last pointer that is not const */
};

static struct survey survey_operands(struct work *work)
{
    const struct event *event = work->event;
    struct launch_size *size = &work->size;
    size->block = capped_volume(event->block);
    size->threads = capped_product(size->block, capped_volume(event->grid));
    struct survey survey = {0};
    for (EACH_OPERAND(operand, work)) {
        const struct argument *argument = operand->argument;
        enum parameter_kind kind = operand->parameter.kind;
        if (operand->sampler) {
            survey.could_write += operand->sampler->kind == OBJECT_SURFACE;
        } else if (kind == PARAMETER_POINTER || (kind == PARAMETER_UNKNOWN && operand->target)) {
            bool is_const = operand->parameter.is_const;
            survey.has_const |= is_const;
            survey.could_write += !is_const && argument->value;
            survey.last_output = is_const ? survey.last_output : operand;
            if (!survey.first_pointer)
                survey.first_pointer = argument->value;
        } else if (kind != PARAMETER_REAL && argument->size <= sizeof(uint64_t)) {
            survey.integers++;
            if (size->integer_count < COUNT_OF(size->integers))
                size->integers[size->integer_count++] = argument->value;
        }
        survey.has_struct |= argument->size > sizeof(uint64_t);
    }
    return survey;
}

/* Whether the kernel starts at its pointers, and not at some offset from them. */
enum start { START_UNKNOWN, START_PERHAPS, START_AT_POINTERS };

static enum start find_start(struct work *work, const struct survey *survey)
{
    if (survey->has_struct || !work->kernel)
        return START_UNKNOWN;
    if (survey->integers == 0)
        return START_AT_POINTERS;
    struct kernel *kernel = &work->kernel->as_kernel;
    uint64_t integers = 0;
    for (size_t i = 0; i < work->size.integer_count; i++)
        integers = hash_step(integers, work->size.integers[i]);
    kernel->takes_offset |=
        kernel->last_pointer == survey->first_pointer && kernel->last_integers != integers;
    kernel->last_pointer = survey->first_pointer;
    kernel->last_integers = integers;
    if (kernel->takes_offset)
        return START_UNKNOWN;
    return survey->integers == 1 && threads_match(&work->size, work->size.integers[0])
               ? START_AT_POINTERS
               : START_PERHAPS;
}

static bool covers_allocation(const struct work *work, const struct survey *survey,
                              const struct allocation *allocation, uint64_t element)
{
    if (element == 0 || allocation->size % element != 0)
        return false;
    uint64_t count = allocation->size / element;
    bool plain = !survey->has_struct && survey->integers <= 1;
    if (count == 1 || (plain && survey->integers == 1 && work->size.integers[0] == count))
        return true;
    /* In a pool, a launch is sooner or later the size of the pool by chance. */
    return threads_match(&work->size, count) && (plain || !allocation->history.sliced);
}

static enum mode pointer_mode(struct work *work, const struct survey *survey,
                              const struct operand *operand)
{
    const struct argument *argument = operand->argument;
    const struct allocation *allocation = operand->target;
    if (operand->parameter.is_const)
        return MODE_READ;
    /* Many programs never say const, so its absence alone is no sign of a write. */
    uint64_t bit = argument->index < 64 && work->kernel ? (uint64_t)1 << argument->index : 0;
    if (bit && !allocation->has_data && argument->value == allocation->address)
        work->kernel->as_kernel.outputs |= bit;
    bool writes = (survey->could_write == 1 && !survey->has_struct) ||
                  (survey->has_const && operand->parameter.kind == PARAMETER_POINTER) ||
                  (bit && work->kernel->as_kernel.outputs & bit);
    return writes ? MODE_WRITE : MODE_READ_MAYBE_WRITE;
}

/* The second of (begin, end) points at whatever happens to be allocated next. */
static bool is_end_pointer(const struct work *work, const struct operand *end)
{
    if (end == work->operands || work->size.integer_count > 0)
        return false;
    const struct operand *begin = end - 1;
    if (!begin->target || begin->target->freed ||
        allocation_end(begin->target) != end->argument->value)
        return false;
    return begin->parameter.is_const == end->parameter.is_const &&
           begin->parameter.element == end->parameter.element;
}

static void add_pointer(struct work *work, const struct survey *survey,
                        const struct operand *operand, enum start start)
{
    const struct argument *argument = operand->argument;
    const struct parameter *parameter = &operand->parameter;
    struct allocation *allocation = operand->target;
    enum parameter_kind kind = parameter->kind;
    if (!allocation || (kind != PARAMETER_POINTER && kind != PARAMETER_UNKNOWN))
        return;
    bool at_start = argument->value == allocation->address;
    bool in_struct = argument->size > sizeof(uint64_t);
    bool is_signal = kind == PARAMETER_POINTER ? parameter->is_signal : is_page_locked(allocation);
    work->signals |= is_signal && !is_on_device(allocation);
    if (in_struct && (argument->size > TRUSTED_STRUCT_SIZE || !at_start))
        return;
    if (is_end_pointer(work, operand) &&
        (allocation->freed || !operand->declared || parameter->is_const))
        return;

    uint64_t element = parameter->element;
    struct use use = {allocation, .kernel = work->event->handle,
                      .parameter = (unsigned)argument->index + 1, .element = (unsigned)element};
    /* Without a type, a launch of one thread for each 4 bytes is the one sign of its size. */
    use.whole = at_start && covers_allocation(work, survey, allocation, element ? element : 4);
    bool is_guess = start == START_PERHAPS && at_start && element && !allocation->history.sliced;
    use.guessed_place = !use.whole && is_guess;
    use.guessed_write =
        kind == PARAMETER_POINTER && operand == survey->last_output && !allocation->history.sliced;
    use.whole |= is_guess && integers_match(&work->size, allocation->size / element);
    use.region = region_span(argument->value, use.whole ? allocation->size : larger(element, 1));
    if (!is_signal && (use.whole || use.guessed_place || start == START_AT_POINTERS))
        use.mode = in_struct ? MODE_READ_MAYBE_WRITE : pointer_mode(work, survey, operand);
    work->uses[work->use_count++] = use;
}

static void add_sampler(struct work *work, const struct operand *operand)
{
    const struct object *sampler = operand->sampler;
    struct allocation *storage = sampler->storage;
    if (sampler->destroyed || !storage)
        return;
    work->uses[work->use_count++] = (struct use){
        .allocation = storage,
        .region = region_span(storage->address, storage->size),
        .mode = sampler->kind == OBJECT_TEXTURE ? MODE_READ : MODE_READ_MAYBE_WRITE,
        .kernel = work->event->handle,
        .parameter = (unsigned)operand->argument->index + 1,
        .sampled = true,
    };
}

void launch_describe(struct model *model, struct work *work)
{
    work->kernel = object_find(model, OBJECT_KERNEL, work->event->handle, 0);
    find_operands(model, work);
    struct survey survey = survey_operands(work);
    enum start start = find_start(work, &survey);
    for (EACH_OPERAND(operand, work)) {
        if (operand->sampler)
            add_sampler(work, operand);
        else
            add_pointer(work, &survey, operand, start);
    }
    for (EACH_OPERAND(operand, work)) {
        struct allocation *allocation = operand->target;
        if (!allocation)
            continue;
        allocation->has_data |= !operand->parameter.is_const;
        allocation->history.sliced |= operand->argument->value != allocation->address;
        allocation->history.reached = true;
    }
}
