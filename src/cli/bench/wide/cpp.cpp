#include "cpp.h"
#include "step.h"

#include <ferry/global.hpp>

namespace
{

template <class Call>
void record_failure(Call call)
{
    try {
        call();
    } catch (const ferry::error &failure) {
        bench_fail("%s", failure.what());
    }
}

ferry::range<uint8_t> bytes(ferry_buffer buffer)
{
    return {ferry_all(buffer)};
}

ferry::range<uint32_t> words(ferry_buffer buffer)
{
    return {ferry_all(buffer)};
}

} // namespace

void cpp_upload(ferry_queue queue, ferry_buffer to, const uint8_t *from, size_t count)
{
    record_failure([&] { ferry::upload(queue, bytes(to), ferry::host(from, count)); });
}

void cpp_download(ferry_queue queue, uint8_t *to, ferry_buffer from, size_t count)
{
    record_failure([&] { ferry::download(queue, ferry::host(to, count), bytes(from)); });
}

void cpp_copy(ferry_queue queue, ferry_buffer to, ferry_buffer from)
{
    record_failure([&] { ferry::copy(queue, bytes(to), bytes(from)); });
}

void cpp_fill(ferry_queue queue, ferry_buffer to, uint8_t value)
{
    record_failure([&] { ferry::fill(queue, bytes(to), value); });
}

void cpp_alloc_and_free(ferry_device device, size_t count)
{
    record_failure([&] { ferry::buffer<uint8_t> buffer(device, count); });
}

void cpp_launch(ferry_queue queue, ferry_kernel step, ferry_buffer y, ferry_buffer x,
                uint32_t count)
{
    record_failure([&] {
        ferry::launch(queue, step, ferry_over(count), ferry::inout(words(y)), ferry::in(words(x)),
                      STEP_FACTOR);
    });
}

void cpp_launch_symbol(ferry_queue queue, ferry_buffer y, ferry_buffer x, uint32_t count)
{
    using step_function = void(uint32_t *, const uint32_t *, uint32_t, uint32_t);
    auto *step = reinterpret_cast<step_function *>(const_cast<void *>(step_plain_symbol(false)));
    record_failure([&] {
        ferry::launch(queue, step, ferry_blocks(count / STEP_COUNT, STEP_COUNT),
                      ferry::inout(words(y)), ferry::in(words(x)), STEP_FACTOR, count);
    });
}
