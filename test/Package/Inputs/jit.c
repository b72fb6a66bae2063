// Compiles and runs source text, and then shows the error of a faulty one.

#include <phasec/phasec.h>

#include <stdio.h>

int main(void) {
  const char *source = "import extra\nkernel scale(x: f32) { return gain * x }";
  phasec_text module = {"extra", "const gain = 2"};
  phasec_text constant = {"extra.gain", "3"};
  phasec_compile_options options = {&module, 1, &constant, 1};
  phasec_device *device;
  phasec_model *model;
  float x[] = {2, 4}, y[2];
  const void *arrays[] = {x, y};
  if (phasec_device_open_cpu(0, &device) ||
      phasec_model_compile(device, source, &options, &model) ||
      phasec_run(model, "scale", NULL, 2, arrays, 2))
    return puts(phasec_error());
  printf("%s\n%g %g\n", phasec_signature(model, "scale"), y[0], y[1]);
  phasec_model_close(model);

  module.text = "";
  options.constant_count = 0;
  if (phasec_model_compile(device, source, &options, &model) == PHASEC_FAILED)
    puts(phasec_error());
  phasec_device_close(device);
  return 0;
}
