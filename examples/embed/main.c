// Flies around a trained scene, and teaches a small field each frame as it
// goes.
//
//   embed FRAMES SIZE
//
// It writes frame_0000.ppm and on, the field's picture of the last frame as
// sketch.ppm, and the field itself as sketch.safetensors.

#include "scene.h"
#include "sketch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SIZE = 256, MAX_PIXELS = MAX_SIZE * MAX_SIZE, STEPS_A_FRAME = 50 };

static void check(phasec_status status) {
  if (status != PHASEC_OK) {
    fprintf(stderr, "embed: %s\n", phasec_error());
    exit(1);
  }
}

// The cameras that the scene was trained with, in its unit cube.
typedef struct {
  double radius, elevation, focal_per_width;
  float background;
} Orbit;

static Orbit read_orbit(phasec_model *scene) {
  Orbit orbit;
  char *rest;
  orbit.radius = strtod(phasec_model_metadata(scene, "phasec.orbit"), &rest) *
                 atof(phasec_model_metadata(scene, "phasec.transform"));
  orbit.elevation = atof(rest);
  orbit.focal_per_width = atof(phasec_model_metadata(scene, "phasec.lens")) /
                          atof(phasec_model_metadata(scene, "phasec.size"));
  orbit.background =
      *phasec_model_metadata(scene, "phasec.background") == 'w' ? 1 : 0;
  return orbit;
}

// A camera has x right and y up, and looks down -z.
static void make_rays(Orbit orbit, double azimuth, int size, float origins[][3],
                      float directions[][3]) {
  double ca = cos(azimuth), sa = sin(azimuth);
  double ce = cos(orbit.elevation), se = sin(orbit.elevation);
  double right[] = {-sa, ca, 0}, up[] = {-se * ca, -se * sa, ce};
  double back[] = {ce * ca, ce * sa, se};
  for (int i = 0; i < size * size; ++i) {
    double x = ((i % size + 0.5) / size - 0.5) / orbit.focal_per_width;
    double y = (0.5 - (i / size + 0.5) / size) / orbit.focal_per_width;
    for (int axis = 0; axis < 3; ++axis) {
      origins[i][axis] = 0.5 + orbit.radius * back[axis];
      directions[i][axis] = (x * right[axis] + y * up[axis] - back[axis]) /
                            sqrt(x * x + y * y + 1);
    }
  }
}

static void write_picture(phasec_device *device, const float *colors, int size,
                          const char *path) {
  static float values[3 * MAX_PIXELS];
  int count = 3 * size * size;
  check(phasec_download(device, values, colors, count * sizeof(float)));
  FILE *file = fopen(path, "wb");
  if (file) {
    fprintf(file, "P6\n%d %d\n255\n", size, size);
    for (int i = 0; i < count; ++i)
      fputc((int)lroundf(255 * fminf(fmaxf(values[i], 0), 1)), file);
  }
  if (!file || fclose(file) != 0) {
    perror(path);
    exit(1);
  }
}

// A program with CUDA code of its own would pass its own pointers instead.
static float *allocate(phasec_device *device, size_t floats) {
  void *memory;
  check(phasec_alloc(device, floats * sizeof(float), &memory));
  return memory;
}

int main(int argc, char **argv) {
  int frames = argc == 3 ? atoi(argv[1]) : 0;
  int size = argc == 3 ? atoi(argv[2]) : 0;
  if (frames < 1 || size < 1 || size > MAX_SIZE) {
    fprintf(stderr, "usage: embed FRAMES SIZE   (SIZE is at most %d)\n",
            MAX_SIZE);
    return 2;
  }
  int pixels = size * size;

  phasec_device *device;
  phasec_model *scene, *sketch;
  check(phasec_device_open_best(scene_object(), &device));
  check(phasec_model_open(device, scene_object(), &scene));
  check(phasec_model_open(device, sketch_object(), &sketch));
  printf("%s code on %s\n", phasec_model_target(scene),
         phasec_device_name(device));

  float *origins = allocate(device, 3 * pixels);
  float *directions = allocate(device, 3 * pixels);
  float *backgrounds = allocate(device, 3 * pixels);
  float *colors = allocate(device, 3 * pixels);
  float *depths = allocate(device, pixels);
  float *uvs = allocate(device, 2 * pixels);

  static float host[2][MAX_PIXELS][3], host_uvs[MAX_PIXELS][2];
  size_t bytes = pixels * sizeof(host[0][0]);
  Orbit orbit = read_orbit(scene);
  for (int i = 0; i < pixels; ++i) {
    host[0][i][0] = host[0][i][1] = host[0][i][2] = orbit.background;
    host_uvs[i][0] = (i % size + 0.5f) / size;
    host_uvs[i][1] = (i / size + 0.5f) / size;
  }
  check(phasec_upload(device, backgrounds, host[0], bytes));
  check(phasec_upload(device, uvs, host_uvs, pixels * sizeof(host_uvs[0])));

  for (int frame = 0; frame < frames; ++frame) {
    make_rays(orbit, 2 * acos(-1) * frame / frames, size, host[0], host[1]);
    check(phasec_upload(device, origins, host[0], bytes));
    check(phasec_upload(device, directions, host[1], bytes));
    check(scene_render(scene, pixels, origins, directions, backgrounds, colors,
                       depths));
    char path[32];
    snprintf(path, sizeof(path), "frame_%04d.ppm", frame);
    write_picture(device, colors, size, path);

    // The frame goes from one model to the other without leaving the device.
    float first, last;
    for (int step = 0; step < STEPS_A_FRAME; ++step) {
      check(sketch_learn(sketch, pixels, uvs, colors));
      if (step == 0)
        check(phasec_tensor_read(sketch, "training.loss", &first, 4));
    }
    check(phasec_tensor_read(sketch, "training.loss", &last, 4));
    printf("%s: the sketch's loss went from %g to %g\n", path, first, last);
  }

  check(sketch_draw(sketch, pixels, uvs, colors));
  write_picture(device, colors, size, "sketch.ppm");
  check(phasec_model_save(sketch, "sketch.safetensors"));
  phasec_model_close(sketch);
  phasec_model_close(scene);
  phasec_device_close(device);
  return 0;
}
