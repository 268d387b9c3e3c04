#include "guest/support/tour_cuda.h"

#include "guest/support/host.h"

#include <driver_types.h>

static const char store_ptx[] = ".version 7.0\n"
                                ".target sm_75\n"
                                ".address_size 64\n"
                                ".visible .entry store(.param .u64 to, .param .u32 value)\n"
                                "{\n"
                                "    .reg .u64 address;\n"
                                "    .reg .u32 word;\n"
                                "    ld.param.u64 address, [to];\n"
                                "    ld.param.u32 word, [value];\n"
                                "    st.u32 [address], word;\n"
                                "    ret;\n"
                                "}\n";

static void store_in_c(const void *parameters, const unsigned[3], const unsigned[3])
{
    const struct {
        uint32_t *to, value;
    } *given = parameters;
    *given->to = given->value;
}

static CUkernel hosts_kernel;

static void define_twin(void)
{
    static const struct stand_in_kernel twin = {"store", 2, {8, 4}, store_in_c};
    assert_true(load_driver_api());
    if (cu.stand_in_define_kernel)
        cu.stand_in_define_kernel(&twin);
}

void load_hosts_kernel(void)
{
    CUlibrary library;
    define_twin();
    assert_cuda(cu.cuInit(0));
    assert_cuda(cu.cuLibraryLoadData(&library, store_ptx, NULL, NULL, 0, NULL, NULL, 0));
    assert_cuda(cu.cuLibraryGetKernel(&hosts_kernel, library, "store"));
}

static void store_and_destroy(const struct tour *tour, ferry_kernel store, ferry_buffer x,
                              uint32_t value)
{
    STEP(ferry_launch(tour->queue, store, ferry_blocks(1, 1), ferry_out(x), ferry_value(value)));
    STEP(ferry_kernel_destroy(store));
    expect_counting_in(tour, ferry_all(x), 1, value);
}

static void read_in_3d(const struct tour *tour, ferry_buffer x, uint32_t expected)
{
    ferry_native lent;
    uint32_t word = 0;
    ferry_status status = ferry_native_begin(tour->queue, &lent, ferry_in(x));
    if (status == FERRY_OK)
        status = ferry_native_end(lent.section, true);
    if (!tour_step(tour, status, "a native section"))
        return;
    struct cudaMemcpy3DParms copy = {.srcPtr = {lent.pointers[0], 4, 4, 1},
                                     .dstPtr = {&word, 4, 4, 1},
                                     .extent = {4, 1, 1},
                                     .kind = cudaMemcpyDefault};
    if (STEP(ferry_memcpy_3d(&copy, lent.stream)))
        expect_counting(&word, 1, expected);
}

void tour_cuda_code(const struct tour *tour)
{
    ferry_kernel store;
    ferry_buffer x;
    define_twin();
    STEP(ferry_alloc(tour->device, uint32_t, 1, &x));
    if (hosts_kernel) {
        STEP(ferry_cuda_wrap_kernel(tour->device, hosts_kernel, &store));
        store_and_destroy(tour, store, x, 41);
    }
    /* Without its terminator, as a file gives it. */
    STEP(ferry_kernel_load_cuda(tour->device, store_ptx, sizeof store_ptx - 1, "store", &store));
    store_and_destroy(tour, store, x, 42);
    read_in_3d(tour, x, 42);
    ferry_memcpy_trim();
    STEP(ferry_free(x));
}
