// What the runtime asks of a system: threads with large stacks, files, and a
// driver's library.

#include "model.h"

#include <stdio.h>

static phasec_model *model;

static void report(const char *what, phasec_status status) {
  float level = 0;
  model_read(model, 1, &level);
  printf("%s: %g %s\n", what, level, status ? phasec_error() : "ok");
}

int main(void) {
  phasec_device *device, *gpu;
  if (phasec_device_open_cpu(3, &device) ||
      phasec_model_open(device, model_object(), &model)) {
    puts(phasec_error());
    return 1;
  }

  int32_t at[64];
  float squares[64], sum = 0, goal = 8;
  for (int i = 0; i < 64; ++i)
    at[i] = i;
  phasec_status status = model_pick(model, 64, at, squares);
  for (int i = 0; i < 64; ++i)
    sum += squares[i];
  printf("squares: %g %d\n", sum, status);

  const char *name = "\xe5\x9c\xba \xc3\xa9.safetensors";
  report("save", phasec_model_save(model, name));
  report("step", model_raise(model, 1, &goal));
  report("replace", phasec_model_save(model, name));
  report("step", model_raise(model, 1, &goal));
  report("load", phasec_model_load(model, name));
  report("no folder", phasec_model_save(model, "absent/m"));
  report("folder", phasec_model_save(model, "folder"));
  report("no file", phasec_model_load(model, "absent"));
  report("gpu", phasec_device_open_cuda(NULL, NULL, &gpu));
  phasec_model_close(model);
  phasec_device_close(device);
  return 0;
}
