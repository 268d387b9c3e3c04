/* ferry.hpp without nvcc. */
#include "adoption/throws.hpp"

#include "support/kernels.h"

#include <array>

using numbers = std::vector<uint32_t>;

static size_t live_handles()
{
    return ferry_live_handles(nullptr, 0);
}

TEST(any_span_is_host_memory)
{
    ferry::buffer<uint32_t> x(test.device, 8);
    const uint32_t plain[] = {1, 2};
    const std::array<uint32_t, 2> array = {3, 4};
    ferry::upload(test.queue, x.slice(0, 2), plain);
    ferry::upload(test.queue, x.slice(2, 2), array);
    ferry::upload(test.queue, x.slice(4, 2), numbers{5, 6});
    ferry::upload(test.queue, x.slice(6, 2), ferry::host(numbers{0, 7, 8}).slice(1, 2));
    assert_true(contents(x, 8) == (numbers{1, 2, 3, 4, 5, 6, 7, 8}));

    uint32_t back[3] = {};
    ferry::download(test.queue, ferry::host(back, 2), x.slice(5, 2));
    assert_true(back[0] == 6 && back[1] == 7 && back[2] == 0);
}

TEST(rectangles_boxes_and_views_keep_their_types)
{
    ferry::buffer<uint32_t> x(test.device, 8), y(test.device, 2);
    const uint32_t image[] = {1, 2, 9, 3, 4, 9};
    ferry::fill(test.queue, x, 0);
    ferry::upload(test.queue, x.rect(4, 1, 0, 2, 2), ferry::host_2d(image, 2, 2, 12));
    assert_true(contents(x, 8) == (numbers{0, 1, 2, 0, 0, 3, 4, 0}));

    ferry::copy(test.queue, y, x.box(2, 2, 1, 0, 0, 1, 1, 2));
    assert_true(contents(y, 2) == (numbers{1, 3}));
    ferry::fill(test.queue, y.all().as<float>(), 1);
    assert_true(contents(y, 2) == numbers(2, 0x3f800000));
}

TEST(an_owner_releases_once_however_it_is_moved)
{
    size_t before = live_handles();
    {
        ferry::buffer<float> first(test.device, 4), second(test.device, 5);
        ferry::buffer<float> third = std::move(first);
        assert_int_equal(live_handles(), before + 2);
        second = std::move(third);
        assert_int_equal(live_handles(), before + 1);
        assert_int_equal(second.size(), 4);

        ferry::queue queue(test.device);
        ferry::device again(test.info.name);
        assert_int_equal(again.default_queue().id, test.queue.id);
        second.close();
        assert_int_equal(second.size(), 0);
    }
    assert_int_equal(live_handles(), before);
}

TEST(errors_are_thrown_with_the_callers_line)
{
    ferry::buffer<uint32_t> x(test.device, 4, "unwritten");
    ferry::portable_kernel add(test.device, add_kernel);
    ferry::queue q(test.device);
    numbers host(4);
    assert_throws(FERRY_NO_DEVICE, ferry::device("cuda:63"));
    assert_throws(FERRY_STALE_HANDLE, ferry::buffer<float>(ferry_device{}, 1));
    assert_mentions(thrown(FERRY_NEVER_WRITTEN, [&] { ferry::download(q, host, x); }).c_str(),
                    "\"unwritten\"");
    assert_throws(FERRY_OUT_OF_RANGE, ferry::upload(test.queue, x, numbers(5)));

    ferry::fill(q, x, 1);
    auto y = ferry::out(x);
    assert_throws(FERRY_WRONG_TYPE, ferry::launch(q, add, ferry_over(4), y, ferry::in(x), 1.0));
}

TEST(a_portable_kernel_takes_plain_values)
{
    ferry::buffer<uint32_t> x(test.device, 3), y(test.device, 3);
    ferry::portable_kernel add(test.device, add_kernel);
    ferry::queue queue(test.device);
    ferry::upload(test.queue, x, numbers{1, 2, 3});
    ferry::launch(queue, add, ferry_over(3), ferry::out(y), ferry::in(x), 10u);
    ferry::wait(queue);
    assert_true(contents(y, 3) == (numbers{11, 12, 13}));
}

TEST(a_host_section_lasts_for_its_scope)
{
    ferry::buffer<uint32_t> pinned(test.device, 2, "pinned", FERRY_PINNED_MEMORY);
    {
        ferry::host_section section(ferry::out(pinned));
        section.data()[0] = 5;
        section.data()[1] = 6;
        thrown(FERRY_BUSY, [&] { ferry::host_section again(ferry::in(pinned)); });
    }
    ferry::host_section section(ferry::in(pinned.slice(1, 1)));
    static_assert(std::is_same_v<decltype(section.data()), const uint32_t *>);
    assert_int_equal(*section.data(), 6);
}

TEST(a_native_section_gives_typed_pointers)
{
    ferry::buffer<float> x(test.device, 4);
    ferry::fill(test.queue, x, 1);
    ferry::native_section section(test.queue, ferry::in(x.slice(0, 1)), ferry::out(x.slice(3, 1)));
    auto [first, last] = section.pointers();
    static_assert(std::is_same_v<decltype(first), const float *>);
    static_assert(std::is_same_v<decltype(last), float *>);
    assert_int_equal(last - first, 3);
    assert_int_equal(section.stream() != nullptr, test.info.is_gpu);
}

TEST(an_exception_that_leaves_a_native_section_spoils_its_outputs)
{
    ferry::buffer<uint32_t> x(test.device, 4);
    ferry::fill(test.queue, x, 1);
    {
        ferry::native_section section(test.queue, ferry::inout(x));
    }
    assert_true(contents(x, 4) == numbers(4, 1));
    try {
        ferry::native_section section(test.queue, ferry::inout(x));
        throw std::runtime_error("the library call failed");
    } catch (const std::runtime_error &error) {
        assert_string_equal(error.what(), "the library call failed");
    }
    numbers host(4);
    thrown(FERRY_USER_ERROR, [&] { ferry::download(ferry::queue(test.device), host, x); });
}
