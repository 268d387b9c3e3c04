/* The kernels of native.cu once more in C, for the stand-in driver, which cannot run GPU code. */
#include "native.h"
#include "stand_in/stand_in.h"

#include <dlfcn.h>

static void saxpy(const void *parameters, const unsigned grid[3], const unsigned block[3])
{
    const struct {
        float *y, *x, a;
        int count;
    } *p = parameters;
    for (unsigned i = 0; i < grid[0] * block[0] && i < (unsigned)p->count; i++)
        p->y[i] += p->a * p->x[i];
}

static void reverse(const void *parameters, const unsigned[3], const unsigned[3])
{
    const struct {
        unsigned *x, count;
    } *p = parameters;
    for (unsigned i = 0; i < p->count / 2; i++) {
        unsigned held = p->x[i];
        p->x[i] = p->x[p->count - 1 - i];
        p->x[p->count - 1 - i] = held;
    }
}

static void number_cells(const void *parameters, const unsigned grid[3], const unsigned block[3])
{
    const struct {
        unsigned *cells;
        char step;
        size_t width, height;
    } *p = parameters;
    for (size_t y = 0; y < grid[1] * block[1] && y < p->height; y++)
        for (size_t x = 0; x < grid[0] * block[0] && x < p->width; x++)
            p->cells[y * p->width + x] = (unsigned)(y * p->width + x) * (unsigned)p->step;
}

void define_twins(void)
{
    static const struct stand_in_kernel twins[] = {
        {"saxpy", 4, {8, 8, 4, 4}, saxpy},
        {"reverse", 2, {8, 4}, reverse},
        {"number_cells", 4, {8, 1, 8, 8}, number_cells},
        {"poke_natively", 2, {8, 8}, NULL}, /* told to fault before it would run */
    };
    static void (*define)(const struct stand_in_kernel *);
    if (define)
        return;
    define = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "stand_in_define_kernel");
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        define(&twins[i]);
}
