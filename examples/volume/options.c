#include "options.h"

#include "report.h"

#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIDE 16384

const char USAGE[] =
    "Usage: ferry-volume [OPTION...] VOLUME OUT.png\n"
    "Ray-casts a 3D NRRD scan, cut into bricks over one or more devices.\n"
    "\n"
    "  --devices LIST     such as cuda:0,cuda:1 or all; under mpirun, dealt out by local rank\n"
    "  --bricks N         how many to cut it into (default: one a device)\n"
    "  --size WxH         of the picture (default: 1024x768)\n"
    "  --view AZ,EL       degrees around and above the front (default: -30,15)\n"
    "  --zoom FACTOR      at 1, the default, the whole volume just fits\n"
    "  --window LOW,HIGH  values from clear to solid (default: from the histogram)\n"
    "  --project z        instead, the maximum along z as grey, one pixel a column\n";

/* Reads a finite number that `end` follows, and moves past both. */
static bool read_number(const char **text, char end, double *number)
{
    char *rest;
    *number = strtod(*text, &rest);
    bool ok = rest != *text && *rest == end && isfinite(*number);
    *text = rest + 1;
    return ok;
}

static bool read_pair(const char *text, double *first, double *second)
{
    return read_number(&text, ',', first) && read_number(&text, '\0', second);
}

static bool read_size(char *text, shot *wanted)
{
    char *height = strchr(text, 'x');
    if (!height)
        return complain("--size needs WxH, such as 1920x1080, not \"%s\"", text);
    *height++ = '\0';
    return parse_count("--size", text, 1, MAX_SIDE, &wanted->width) &&
           parse_count("--size", height, 1, MAX_SIDE, &wanted->height);
}

static bool read_option(int letter, char *value, options *given)
{
    const char *text = value;
    switch (letter) {
    case 'd':
        given->devices = text;
        return true;
    case 'b':
        return parse_count("--bricks", text, 1, FERRY_MAX_BRICKS, &given->bricks);
    case 's':
        return read_size(value, &given->shot);
    case 'v':
        return read_pair(text, &given->shot.azimuth, &given->shot.elevation) ||
               complain("--view needs two angles, such as 30,15, not \"%s\"", value);
    case 'z':
        return (read_number(&text, '\0', &given->shot.zoom) && given->shot.zoom >= 0.1 &&
                given->shot.zoom <= 100) ||
               complain("--zoom needs a number from 0.1 to 100, not \"%s\"", value);
    case 'w':
        given->has_window = true;
        return (read_pair(text, &given->window.low, &given->window.high) &&
                given->window.low < given->window.high) ||
               complain("--window needs a value and a higher one, such as 100,900, not \"%s\"",
                        value);
    case 'p':
        given->project = true;
        return strcmp(text, "z") == 0 || complain("--project takes only z, not \"%s\"", value);
    case 'h':
        given->help = true;
        return true;
    default: /* getopt has complained */
        return false;
    }
}

bool options_parse(int argc, char **argv, options *given)
{
    static const struct option known[] = {{"devices", required_argument, NULL, 'd'},
                                          {"bricks", required_argument, NULL, 'b'},
                                          {"size", required_argument, NULL, 's'},
                                          {"view", required_argument, NULL, 'v'},
                                          {"zoom", required_argument, NULL, 'z'},
                                          {"window", required_argument, NULL, 'w'},
                                          {"project", required_argument, NULL, 'p'},
                                          {"help", no_argument, NULL, 'h'},
                                          {NULL}};
    *given = (options){"auto", .shot = {1024, 768, -30, 15, 1}};
    for (int letter; (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        if (!read_option(letter, optarg, given))
            return false;
    if (given->help)
        return true;
    if (argc - optind != 2) {
        complain("needs a volume to read and a picture to write");
        fputs(USAGE, stderr);
        return false;
    }
    given->input = argv[optind];
    given->output = argv[optind + 1];
    return true;
}
