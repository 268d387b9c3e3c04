/* The checker's small parts, against plain versions of the same thing where there is one. */
#include "check/model/order.h"
#include "check/model/region.h"
#include "check/model/signature.h"
#include "check/report/places.h"
#include "random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void table_agrees_with_an_array(void **)
{
    enum { KEYS = 300 };
    void *expected[KEYS] = {0};
    struct table table = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        uint64_t key = below(&seed, KEYS), other = below(&seed, KEYS);
        void *value = below(&seed, 2) ? &expected[other] : NULL;
        assert_ptr_equal(table_set(&table, key << 12, value), expected[key]);
        expected[key] = value;
        assert_ptr_equal(table_get(&table, other << 12), expected[other]);
    }
    table_free(&table, NULL);
}

enum { SPACE = 1024 };

static struct region random_box(uint64_t *seed, bool bytes[SPACE])
{
    uint64_t begin = below(seed, 64), width = 1 + below(seed, 6), pitch = width + below(seed, 12);
    uint64_t height = 1 + below(seed, 4), rows = height + below(seed, 3),
             depth = 1 + below(seed, 3);
    for (uint64_t z = 0; z < depth; z++)
        for (uint64_t y = 0; y < height; y++)
            memset(&bytes[begin + (z * rows + y) * pitch], true, width);
    return region_box(begin, width, height, depth, pitch, rows);
}

static void boxes_overlap_exactly_when_they_share_a_byte(void **)
{
    uint64_t seed = 2;
    for (int step = 0; step < 20000; step++) {
        bool in_a[SPACE] = {0}, in_b[SPACE] = {0}, shared = false;
        struct region a = random_box(&seed, in_a), b = random_box(&seed, in_b);
        for (int i = 0; i < SPACE; i++)
            shared |= in_a[i] && in_b[i];
        assert_int_equal(regions_overlap(&a, &b), shared);
    }
}

static void huge_boxes_do_not_wrap(void **)
{
    assert_int_equal(region_box(16, 4, (uint64_t)1 << 62, 8, 8, 1).end, UINT64_MAX);
}

static void signature_gives_each_parameter_its_kind(void **)
{
    struct signature signature = {0};
    signature_parse(&signature,
                    "void (anonymous namespace)::run<Op<int, 3>, void (*)(int)>(float4 const*, "
                    "int volatile*, Pair<char*, int>, unsigned long long, unsigned long, "
                    "double, uchar3*, float**, void*)");
    const struct parameter expected[] = {
        {PARAMETER_POINTER, 16, 16, true},
        {PARAMETER_POINTER, 4, 4, false, true},
        {PARAMETER_UNKNOWN},
        {PARAMETER_HANDLE},
        {PARAMETER_INTEGER},
        {PARAMETER_REAL},
        {PARAMETER_POINTER, 3, 1},
        {PARAMETER_POINTER, 8, 8},
        {PARAMETER_POINTER},
    };
    assert_string_equal(signature.name, "run");
    assert_int_equal(signature.parameters.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct parameter *found = &signature.parameters.items[i];
        assert_int_equal(found->kind, expected[i].kind);
        assert_int_equal(found->element, expected[i].element);
        assert_int_equal(found->alignment, expected[i].alignment);
        assert_int_equal(found->is_const, expected[i].is_const);
        assert_int_equal(found->is_signal, expected[i].is_signal);
    }
    LIST_FREE(signature.parameters);
}

static void lanes_of_streams_that_are_never_waited_for_are_reused(void **)
{
    struct order order = {0};
    struct lane *kept = lane_open(&order, 1, 0);
    struct moment pending = lane_issue(kept);
    for (int i = 0; i < 5000; i++) {
        struct lane *lane = lane_open(&order, 1, 0);
        assert_true(order_concurrent(&order, pending, lane));
        lane_issue(lane);
        lane_close(lane);
    }
    assert_in_range(order.lanes.count, 2, 300);
    order_free(&order);
}

static void own_frame_is_past_the_toolkit_and_the_launch_stubs(void **)
{
    const struct frame with_lines[] = {
        {"/opt/app", "__cudaLaunchKernel_helper", "/opt/cuda/include/crt/device_functions.h", 1},
        {"/opt/app", "__device_stub__Z5scalePfi(float*, int)", "/tmp/app.cudafe1.stub.c", 2},
        {"/opt/app", "scale(float*, int)", "app.cu", 3},
        {"/opt/app", "cudaScaleAll()", "app.cu", 4},
    };
    assert_int_equal(own_frame(with_lines, COUNT_OF(with_lines)), 3);
    const struct frame bare[] = {
        {"/opt/app", "__device_stub__Z5scalePfi(float*, int)"},
        {"/opt/app", "main", .offset = 0x40},
    };
    assert_string_equal(location_of(&bare[own_frame(bare, COUNT_OF(bare))]).text,
                        "main (app+0x40)");
    const struct frame interpreted[] = {{"/opt/libcublas.so.13"},
                                        {"/opt/libtorch.so", "gemm"},
                                        {"/opt/python3", "eval", "ceval.c", 5}};
    assert_int_equal(own_frame(interpreted, COUNT_OF(interpreted)), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_agrees_with_an_array),
        cmocka_unit_test(boxes_overlap_exactly_when_they_share_a_byte),
        cmocka_unit_test(huge_boxes_do_not_wrap),
        cmocka_unit_test(signature_gives_each_parameter_its_kind),
        cmocka_unit_test(lanes_of_streams_that_are_never_waited_for_are_reused),
        cmocka_unit_test(own_frame_is_past_the_toolkit_and_the_launch_stubs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
