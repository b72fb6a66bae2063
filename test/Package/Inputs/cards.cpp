// Opens a default object on several cards of the stand-in for the CUDA driver.

#include "MockCuda.h"
#include "wide.h"

#include <cstdio>

int main() {
  for (int sm : {86, 89, 120, 70}) {
    mockCuda().sm = sm;
    phasec_device *device;
    phasec_model *model;
    if (phasec_device_open_best(wide_object(), &device) ||
        phasec_model_open(device, wide_object(), &model))
      return std::puts(phasec_error());
    std::fprintf(stderr, "sm_%d runs %s\n", sm, phasec_model_target(model));
    phasec_model_close(model);
    phasec_device_close(device);
  }
}
