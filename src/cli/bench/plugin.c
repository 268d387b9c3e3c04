/* A call of the frei0r plug-in, as a video host makes it. */
#include "frames.h"
#include "groups.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { WIDTH = 1920, HEIGHT = 1080, MAX_INSTANCES = 4, FRAMES_ON_A_THREAD = 8 };

typedef struct plugin {
    void *(*construct)(unsigned width, unsigned height);
    void (*update)(void *instance, double time, const uint32_t *in, uint32_t *out);
    void (*destruct)(void *instance);
    void *instances[MAX_INSTANCES];
    const struct streams *streams;
} plugin;

typedef struct streams {
    unsigned count;
    frames sets[MAX_INSTANCES];
} streams;

static bool load(plugin *loaded, const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        return false;
    int (*init)(void) = (int (*)(void))dlsym(library, "f0r_init");
    loaded->construct = (typeof(loaded->construct))dlsym(library, "f0r_construct");
    loaded->update = (typeof(loaded->update))dlsym(library, "f0r_update");
    loaded->destruct = (typeof(loaded->destruct))dlsym(library, "f0r_destruct");
    return init();
}

static void filter_frames(void *state, unsigned index)
{
    const plugin *filter = state;
    const frames *set = &filter->streams->sets[index];
    for (int frame = 0; frame < (filter->streams->count > 1 ? FRAMES_ON_A_THREAD : 1); frame++)
        filter->update(filter->instances[index], 0, set->in, set->out);
}

static void run(void *state)
{
    const plugin *filter = state;
    if (filter->streams->count > 1)
        bench_threads(filter->streams->count, filter_frames, state);
    else
        filter_frames(state, 0);
}

static void for_each_set(void *state, void (*function)(void *set))
{
    const streams *all = ((plugin *)state)->streams;
    for (unsigned i = 0; i < all->count; i++)
        function((void *)&all->sets[i]);
}

static void evict(void *state)
{
    for_each_set(state, frames_evict);
}

static void poison(void *state)
{
    for_each_set(state, frames_poison);
}

static bool check(void *state)
{
    const streams *all = ((plugin *)state)->streams;
    bool right = true;
    for (unsigned i = 0; i < all->count; i++)
        right = right && frames_check((void *)&all->sets[i]);
    return right;
}

static void time_instances(unsigned count)
{
    streams all = {count};
    plugin ours = {.streams = &all}, plain = ours;
    if (!load(&ours, "$ORIGIN/../lib/frei0r-1/ferry_sobel.so") ||
        !load(&plain, "$ORIGIN/../lib/frei0r-1/plain_sobel.so")) {
        bench_skip("the two plug-ins are only in a build folder, and need frei0r.h");
        return;
    }
    for (unsigned i = 0; i < count; i++) {
        all.sets[i] = frames_create(WIDTH, HEIGHT, NULL);
        ours.instances[i] = ours.construct(WIDTH, HEIGHT);
        plain.instances[i] = plain.construct(WIDTH, HEIGHT);
    }
    size_t calls = count > 1 ? FRAMES_ON_A_THREAD : 1;
    bench_run(&(bench_case){
        .title = count > 1 ? "a frei0r call at 1080p, on each of 4 threads that never pause"
                           : "a frei0r call at 1080p",
        .bytes = all.sets[0].bytes * count,
        .calls = calls,
        .state = &ours,
        .prepare = evict,
        .poison = poison,
        .check = check,
        .contenders = {{"ferry_sobel.so", BENCH_FERRY, run},
                       {"plain CUDA", BENCH_BASELINE, run, .target = 3, .state = &plain}},
    });
    for (unsigned i = 0; i < count; i++) {
        ours.destruct(ours.instances[i]);
        plain.destruct(plain.instances[i]);
        frames_destroy(&all.sets[i]);
    }
}

void bench_plugin(void)
{
    /* The plug-in takes `auto`, and its baseline GPU 0. */
    unsetenv("FERRY_DEVICES");
    if (bench_begin("plugin/1080p"))
        time_instances(1);
    if (bench_begin("plugin/4-threads"))
        time_instances(MAX_INSTANCES);
}
