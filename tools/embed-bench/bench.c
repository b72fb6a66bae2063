// Measures an object of examples/ngp.phase on frames of SIZE x SIZE. With
// WITH_CUDA it runs in the caller's context and stream, and otherwise on the
// CPU. With WITH_JIT and a model file, it is compared with the JIT's code.

#include "scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef WITH_CUDA
#include <cuda.h>
#endif

enum {
  PIXELS = SIZE * SIZE,
  RAYS = PIXELS / 2 < 4096 ? PIXELS / 2 : 4096,
  ROUNDS = 9
};

#define CHECK(call)                                                            \
  do {                                                                         \
    int status = (call);                                                       \
    if (status) {                                                              \
      printf("%s gave %d; %s\n", #call, status, phasec_error());               \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

static float *origins, *directions, *backgrounds, *colors, *depths, *targets;
static float host[2][4 * PIXELS];

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

// `fetch` takes the picture to the host, and wipes it.
#ifdef WITH_CUDA
static CUcontext context;
static CUstream stream;

static void start_driver(void) {
  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

static void open_device(phasec_device **device) {
  CHECK(phasec_device_open_cuda(context, stream, device));
}

static float *copy_to_device(const float *values) {
  CUdeviceptr memory;
  CHECK(cuMemAlloc(&memory, sizeof(host[0])));
  CHECK(cuMemcpyHtoD(memory, values, sizeof(host[0])));
  CHECK(cuCtxSynchronize());
  return (float *)memory;
}

static void finish(void) { CHECK(cuStreamSynchronize(stream)); }

static void fetch(float *picture) {
  size_t bytes = 3 * PIXELS * sizeof(float);
  finish();
  CHECK(cuMemcpyDtoH(picture, (CUdeviceptr)colors, bytes));
  CHECK(cuMemsetD8Async((CUdeviceptr)colors, 0, bytes, stream));
}
#else
static void start_driver(void) {}

static void open_device(phasec_device **device) {
  CHECK(phasec_device_open_cpu(0, device));
}

static float *copy_to_device(const float *values) {
  float *memory = malloc(sizeof(host[0]));
  CHECK(!memory);
  return memcpy(memory, values, sizeof(host[0]));
}

static void finish(void) {}

static void fetch(float *picture) {
  memcpy(picture, colors, 3 * PIXELS * sizeof(float));
  memset(colors, 0, 3 * PIXELS * sizeof(float));
}
#endif

static void make_arrays(void) {
  for (int i = 0; i < PIXELS; ++i) {
    float x = 0.7f * ((i % SIZE + 0.5f) / SIZE - 0.5f);
    float z = 0.7f * (0.5f - (i / SIZE + 0.5f) / SIZE);
    float origin[] = {0.5f, -0.83f, 0.5f}, direction[] = {x, 1, z};
    for (int axis = 0; axis < 3; ++axis) {
      host[0][3 * i + axis] = origin[axis];
      host[1][3 * i + axis] = direction[axis] / sqrtf(x * x + z * z + 1);
    }
  }
  origins = copy_to_device(host[0]);
  directions = copy_to_device(host[1]);
  for (int i = 0; i < 4 * PIXELS; ++i)
    host[0][i] = 1;
  backgrounds = copy_to_device(host[0]);
  targets = copy_to_device(host[0]);
  colors = copy_to_device(host[0]);
  depths = copy_to_device(host[0]);
}

typedef void Work(phasec_model *, int items);

static void render(phasec_model *model, int items) {
  CHECK(scene_render(model, items, origins, directions, backgrounds, colors,
                     depths));
}

// The rays are those of the middle rows.
static void step(phasec_model *model, int items) {
  const void *arrays[] = {origins, directions + 3 * (PIXELS / 2), targets};
  CHECK(phasec_run(model, "fit", NULL, items, arrays, 3));
}

// The milliseconds that a call takes the host, or with `wait` the device.
static double time_calls(Work *work, phasec_model *model, int items, int calls,
                         int wait) {
  finish();
  double start = milliseconds();
  for (int call = 0; call < calls; ++call)
    work(model, items);
  if (wait)
    finish();
  return (milliseconds() - start) / calls;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) -
         (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
  qsort(times, ROUNDS, sizeof(double), compare);
  return times[ROUNDS / 2];
}

static double median_time(Work *work, phasec_model *model, int items, int calls,
                          int wait) {
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round)
    times[round] = time_calls(work, model, items, calls, wait);
  return median(times);
}

static double largest_difference(void) {
  double largest = 0;
  for (int i = 0; i < 3 * PIXELS; ++i)
    largest = fmax(largest, fabs(host[0][i] - host[1][i]));
  return largest;
}

#ifdef WITH_CUDA
static CUgraphExec capture(Work *work, phasec_model *model, int items) {
  CUgraph graph;
  CUgraphExec executable;
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  work(model, items);
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

static void check_capture(phasec_model *model, int trains) {
  render(model, PIXELS);
  fetch(host[0]);
  CUgraphExec frame = capture(render, model, PIXELS);
  render(model, 1);
  CHECK(cuGraphLaunch(frame, stream));
  fetch(host[1]);
  printf("  a captured frame differs by at most %g\n", largest_difference());
  if (!trains)
    return;
  int32_t before, after;
  CHECK(phasec_tensor_read(model, "training.step", &before, 4));
  CUgraphExec learn = capture(step, model, RAYS);
  for (int launch = 0; launch < 5; ++launch)
    CHECK(cuGraphLaunch(learn, stream));
  CHECK(phasec_tensor_read(model, "training.step", &after, 4));
  printf("  5 launches of a captured step took %d steps\n", after - before);
}

// Only a GPU works on after a call has returned.
static void time_host(phasec_model *model) {
  printf("  a call takes the host %.2f us\n",
         1e3 * median_time(render, model, 256, 100, 0));
  int trains = phasec_signature(model, "fit") != NULL;
  if (trains)
    printf("  a step takes the host %.2f us\n",
           1e3 * median_time(step, model, RAYS, 8, 0));
  check_capture(model, trains);
}
#endif

#ifdef WITH_JIT
// The two take turns, so that both meet the same clock speeds.
static void race(const char *name, Work *work, phasec_model *models[2],
                 int items, int calls) {
  double times[2][ROUNDS];
  for (int round = 0; round < ROUNDS; ++round)
    for (int side = 0; side < 2; ++side)
      times[side][round] = time_calls(work, models[side], items, calls, 1);
  double ahead = median(times[0]), jit = median(times[1]);
  printf("  %s: object %.4f ms, JIT %.4f ms (%+.1f%%)\n", name, ahead, jit,
         100 * (ahead / jit - 1));
}

static void compare_with_jit(phasec_device *device, phasec_model *model,
                             const char *path) {
  phasec_model *models[2] = {model};
  CHECK(phasec_model_compile(
      device, phasec_model_metadata(model, "phasec.source"), NULL, &models[1]));
  for (int side = 0; side < 2; ++side) {
    CHECK(phasec_model_load(models[side], path));
    render(models[side], PIXELS);
    fetch(host[side]);
  }
  printf("  the JIT's frame differs by at most %g\n", largest_difference());
  race("a frame", render, models, PIXELS, 10);
  race("a step", step, models, RAYS, 32);
}
#endif

int main(int argc, char **argv) {
  start_driver();
  make_arrays();

  phasec_device *device;
  phasec_model *model;
  double start = milliseconds();
  open_device(&device);
  CHECK(phasec_model_open(device, scene_object(), &model));
  time_calls(render, model, PIXELS, 1, 1);
  double first = milliseconds() - start;
  fetch(host[0]);
  double sum = 0;
  for (int i = 0; i < 3 * PIXELS; ++i)
    sum += host[0][i];
  printf("%s on %s: first frame %.1f ms, mean colour %.5f\n",
         phasec_model_target(model), phasec_device_name(device), first,
         sum / (3 * PIXELS));

#ifdef WITH_JIT
  if (argc > 1)
    compare_with_jit(device, model, argv[1]);
#endif
  printf("  a frame %.4f ms\n", median_time(render, model, PIXELS, 5, 1));
#ifdef WITH_CUDA
  time_host(model);
#endif
  phasec_model_close(model);
  phasec_device_close(device);
  return 0;
}
