/* ferry-volume: one scan over several devices, and under MPI over several machines. */
#include "options.h"
#include "render.h"
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Works out the picture's size, and the camera if it needs one. */
static bool compose(const options *given, const scan *volume, camera *view, scene *subject)
{
    const size_t *size = volume->grid.size;
    if (given->project) {
        *subject = (scene){.width = size[0], .height = size[1]};
        return size[0] * size[1] <= IMAGE_MAX_PIXELS ||
               complain("%s: %zux%zu is too large for a picture", volume->path, size[0], size[1]);
    }
    *subject = (scene){.view = view, .width = given->shot.width, .height = given->shot.height};
    return camera_aim(&volume->grid, &given->shot, view) ||
           complain("%s: its sizes and spacings are too unequal to draw", volume->path);
}

/* Rays need more levels than the picture has, unless the scan has no more. */
static ferry_type level_type(const scene *subject, const scan *volume)
{
    return subject->view && volume->sample_bytes > 1 ? FERRY_TYPE(uint16_t) : FERRY_TYPE(uint8_t);
}

static bool cut(const options *given, const scan *volume, const fleet *all, scene *subject)
{
    const size_t *size = volume->grid.size;
    ferry_texture_desc texture = {.size = sizeof texture,
                                  .type = level_type(subject, volume),
                                  .width = size[0],
                                  .height = size[1],
                                  .depth = size[2],
                                  .filter = subject->view ? FERRY_LINEAR : FERRY_NEAREST,
                                  /* so that a face that cuts the subject is lit as a surface */
                                  .address = {FERRY_BORDER, FERRY_BORDER, FERRY_BORDER},
                                  .normalized_reads = subject->view != NULL};
    ferry_bricks_desc desc = {.size = sizeof desc,
                              .volume = &texture,
                              .devices = all->devices,
                              .device_count = all->count,
                              .capacities = all->capacities,
                              .count =
                                  given->bricks < volume->count ? given->bricks : volume->count,
                              .halo = subject->view ? subject->view->halo : 0};
    if (!succeeded(ferry_bricks_create(&desc, &subject->bricks)))
        return false;
    size_t count = subject->bricks.count;
    subject->order = calloc(count, sizeof *subject->order);
    if (!subject->order)
        return complain("no memory for %zu bricks", count);
    const double *eye = subject->view ? subject->view->eye : (const double[]){0, 0, 0};
    return succeeded(ferry_bricks_sort(&subject->bricks, eye, subject->order, count));
}

/* Uploads the scan, and tells the rays where the window lies among its levels. */
static bool load(const options *given, const scan *volume, const scene *subject, rays *view)
{
    interval range, window;
    if (!levels_survey(volume, &range, &window))
        return false;
    /* A constant scan is a solid block, unless it is all zero. */
    if (!given->project && range.low == range.high)
        window = range = (interval){range.low - fabs(range.low) / 2, range.high};
    if (given->has_window)
        window = given->window;
    else if (given->project)
        window = range;

    interval stored = given->project ? window : levels_around(window, range);
    if (!given->project)
        levels_to_window(stored, window, &view->gain, &view->bias);
    return levels_upload(volume, stored, level_type(subject, volume), &subject->bricks);
}

static bool run(const options *given, ranks job)
{
    scan volume;
    camera view;
    scene subject = {0};
    fleet all = {0};
    image picture = {0};

    bool ok =
        ranks_agree(scan_open(given->input, &volume) && compose(given, &volume, &view, &subject));
    size_t frame_bytes = subject.width * subject.height * FERRY_TYPE_BYTES(scene_pixel(&subject));
    ok = ok && fleet_open(given->devices, job, frame_bytes, &all) &&
         ranks_agree(cut(given, &volume, &all, &subject) &&
                     scan_keep(&volume, levels_needed(&subject.bricks))) &&
         ranks_agree(load(given, &volume, &subject, &view.rays));
    scan_close(&volume);
    ok = ok && render(&subject, &all, job, &picture) &&
         ranks_agree(job.rank != 0 || image_write_png(given->output, &picture));

    image_free(&picture);
    free(subject.order);
    ferry_bricks_destroy(&subject.bricks);
    fleet_close(&all);
    return ok;
}

int main(int argc, char **argv)
{
    options given;
    ranks job = ranks_start();
    int status = EXIT_USAGE;
    if (ranks_agree(options_parse(argc, argv, &given))) {
        bool ok = given.help ? job.rank != 0 || (fputs(USAGE, stdout) >= 0 && output_complete())
                             : run(&given, job);
        status = ok ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    ranks_finish();
    return status;
}
