/* The Sobel filter as a frei0r plug-in, for FFmpeg, GStreamer and other video hosts. They build,
 * run and destroy an instance on whichever threads they like, and nothing here has to care. */
#include "filter.h"

#include <frei0r.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct effect {
    size_t width, height;
    sobel_filter *filter;
    bool complained;
};

int f0r_init(void)
{
    return 1;
}

void f0r_deinit(void) {}

void f0r_get_plugin_info(f0r_plugin_info_t *info)
{
    *info = (f0r_plugin_info_t){
        .name = SOBEL_PLUGIN_NAME,
        .author = "the ferry authors",
        .plugin_type = F0R_PLUGIN_TYPE_FILTER,
        .color_model = F0R_COLOR_MODEL_RGBA8888,
        .frei0r_version = FREI0R_MAJOR_VERSION,
        .major_version = 1,
        .explanation = "Finds edges with the Sobel operator, on the GPU where there is one",
    };
}

/* Hosts make instances just to probe a plug-in, so the device is left until the first frame. */
f0r_instance_t f0r_construct(unsigned width, unsigned height)
{
    struct effect *effect = malloc(sizeof *effect);
    if (effect)
        *effect = (struct effect){.width = width, .height = height};
    return effect;
}

void f0r_destruct(f0r_instance_t instance)
{
    struct effect *effect = instance;
    if (effect)
        sobel_filter_destroy(effect->filter);
    free(effect);
}

static ferry_status filter_frame(struct effect *effect, const uint32_t *in, uint32_t *out)
{
    if (!effect->filter)
        FERRY_TRY(sobel_filter_create("auto", &effect->filter));
    ptrdiff_t row_bytes = (ptrdiff_t)(effect->width * sizeof *in);
    return sobel_filter_run(effect->filter, out, row_bytes, in, row_bytes, effect->width,
                            effect->height);
}

void f0r_update(f0r_instance_t instance, double, const uint32_t *in, uint32_t *out)
{
    struct effect *effect = instance;
    if (filter_frame(effect, in, out) == FERRY_OK)
        return;
    /* frei0r has no way to fail. A blank frame cannot be mistaken for a filtered one. */
    memset(out, 0, effect->width * effect->height * sizeof *out);
    if (!effect->complained)
        fprintf(stderr, SOBEL_PLUGIN_NAME ": %s\n", ferry_error_message());
    effect->complained = true;
}

/* The filter has no parameters, but hosts insist on finding these. */
void f0r_get_param_info(f0r_param_info_t *, int) {}

void f0r_set_param_value(f0r_instance_t, f0r_param_t, int) {}

void f0r_get_param_value(f0r_instance_t, f0r_param_t, int) {}
