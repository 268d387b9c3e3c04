/* filter.h in plain CUDA, which turns the frei0r example into its own baseline. It takes only what
 * frei0r gives it: packed frames, from one thread at a time. */
#include "filter.h"
#include "sobel_plain.h"

#include <stdlib.h>

struct sobel_filter {
    sobel_plain plain;
};

ferry_status sobel_filter_create(const char *, sobel_filter **filter)
{
    *filter = calloc(1, sizeof **filter);
    return *filter ? FERRY_OK : ferry_fail(FERRY_OUT_OF_MEMORY, "no memory for a filter");
}

ferry_status sobel_filter_run(const sobel_filter *filter, uint32_t *out, ptrdiff_t,
                              const uint32_t *in, ptrdiff_t, size_t width, size_t height)
{
    cudaError_t error =
        sobel_plain_run((sobel_plain *)&filter->plain, out, in, (int)width, (int)height);
    return error ? ferry_fail(FERRY_DRIVER_ERROR, "%s", cudaGetErrorString(error)) : FERRY_OK;
}

void sobel_filter_destroy(sobel_filter *filter)
{
    if (filter)
        sobel_plain_release(&filter->plain);
    free(filter);
}
