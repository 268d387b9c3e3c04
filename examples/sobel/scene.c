/* Draws a ferry at sunset, so that there is a picture to filter on any machine. */
#include "image.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>

enum { WIDTH = 1920, HEIGHT = 1080, RIDGES = 4 };
#define SHORE 660.0f
#define WATERLINE 800.0f

typedef struct colour {
    float r, g, b;
} colour;

static float clamp(float value)
{
    return value < 0 ? 0 : value > 1 ? 1 : value;
}

static colour mix(colour a, colour b, float part)
{
    part = clamp(part);
    return (colour){a.r + (b.r - a.r) * part, a.g + (b.g - a.g) * part, a.b + (b.b - a.b) * part};
}

/* Shapes are distances, negative inside, so that their edges can be blended over one pixel. */
static colour paint(colour under, colour shape, float distance)
{
    return mix(under, shape, 0.5f - distance);
}

static float box(float x, float y, float left, float top, float right, float bottom)
{
    float across = left - x > x - right ? left - x : x - right;
    float down = top - y > y - bottom ? top - y : y - bottom;
    return across > down ? across : down;
}

static float crest(int ridge, float x)
{
    float height = 380 + 70 * (float)ridge, swell = 90 - 18 * (float)ridge, rate = 0.0031f;
    for (int octave = 0; octave < 6; octave++, swell *= 0.47f, rate *= 2.13f)
        height += swell * (fabsf(sinf(x * rate + (float)(ridge * 7 + octave * ridge + 2))) - 0.6f);
    return height;
}

static colour land(float x, float y, const float crests[RIDGES])
{
    colour c = mix((colour){36, 40, 104}, (colour){255, 150, 96}, y / 480);
    float from_sun = sqrtf((x - 1300) * (x - 1300) + (y - 300) * (y - 300));
    for (int ring = 4; ring > 0; ring--)
        c = paint(c, mix(c, (colour){255, 214, 130}, 0.16f),
                  from_sun - 110 - 14 * (float)(ring * (ring + 2)));
    c = paint(c, (colour){255, 240, 190}, from_sun - 110);
    for (int ridge = 0; ridge < RIDGES; ridge++) {
        colour rock =
            mix((colour){168, 84, 124}, (colour){28, 30, 72}, (float)ridge / (RIDGES - 1));
        c = paint(c, mix(rock, (colour){240, 150, 130}, (y - crests[ridge]) / 420),
                  crests[ridge] - y);
    }
    return c;
}

static colour ferry(colour c, float x, float y)
{
    if (box(x, y, 320, 560, 1020, WATERLINE) > 1)
        return c;
    float rake = (WATERLINE - y) * 0.6f;
    c = paint(c, (colour){226, 64, 52}, box(x + rake * 0.4f, y, 600, 580, 660, 660));
    for (int deck = 0; deck < 2; deck++) {
        float top = 690 - 46 * (float)deck, left = 430 + 50 * (float)deck,
              right = 880 - 90 * (float)deck;
        c = paint(c, (colour){244, 236, 226},
                  box(x, y, left, top, right + (y - top) * 0.6f, top + 44));
        if (x > left && x < right)
            c = paint(c, (colour){40, 120, 170},
                      box(fmodf(x - left, 44), y, 12, top + 12, 38, top + 30));
    }
    c = paint(c, (colour){16, 34, 78},
              box(x, y, 400 - rake * 0.5f, 736, 940 + rake * 1.6f, WATERLINE));
    return paint(c, (colour){250, 196, 70},
                 box(x, y, 400 - rake * 0.5f, 748, 940 + rake * 1.6f, 756));
}

static colour scene(float x, float y, const float crests[RIDGES])
{
    if (y < SHORE)
        return ferry(land(x, y, crests), x, y);
    float depth = y - SHORE;
    float ripple = sinf(60 * logf(depth + 40) + 1.6f * sinf(x * 5 / (depth + 160) + depth * 0.05f));
    float sway = ripple * (2 + depth * 0.04f);
    colour c = land(x + sway, SHORE - depth * 1.3f + sway, crests);
    if (y > WATERLINE)
        c = ferry(c, x + sway * 0.6f, 2 * WATERLINE - y);
    return ferry(mix(c, (colour){14, 60, 104}, 0.42f + 0.05f * ripple), x, y);
}

int main(int argc, char **argv)
{
    static uint8_t pixels[HEIGHT][WIDTH][3];
    if (argc != 2 || argv[1][0] == '-')
        return show_usage("Usage: ferry-scene OUT.png\nDraws a picture to try ferry-sobel on.\n",
                          argc == 2 && asks_for_help(argv[1]));
    for (int x = 0; x < WIDTH; x++) {
        float crests[RIDGES];
        for (int ridge = 0; ridge < RIDGES; ridge++)
            crests[ridge] = crest(ridge, (float)x);
        for (int y = 0; y < HEIGHT; y++) {
            colour c = scene((float)x, (float)y, crests);
            pixels[y][x][0] = (uint8_t)c.r;
            pixels[y][x][1] = (uint8_t)c.g;
            pixels[y][x][2] = (uint8_t)c.b;
        }
    }
    return image_write_png(argv[1], &(image){&pixels[0][0][0], WIDTH, HEIGHT, 3}) ? EXIT_SUCCESS
                                                                                  : EXIT_FAILURE;
}
