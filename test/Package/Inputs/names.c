// Two objects of one program, in one executable. It is C and C++ alike.

#include "static.h"
#include "场.h"

#include <errno.h>
#include <stdio.h>

int main(int argc, char **argv) {
  phasec_device *device;
  phasec_model *plain, *trained;
  float one = 1, ten = 10, goals[] = {2, 4}, sums[2];
  int32_t two = 2;
  uint8_t positive;
  if (phasec_device_open_cpu(1, &device) ||
      phasec_model_open(device, static_object(), &plain) ||
      phasec_model_open(device, xe5x9cxba_object(), &trained) ||
      static_assert_2(plain, 2, goals) ||
      phasec_model_save(plain, argv[argc - 1]) ||
      static_cast_2(plain, 1, &one, &two, &ten, &one, sums, &positive) ||
      phasec_model_load(trained, argv[argc - 1]) ||
      xe5x9cxba_cast_2(trained, 1, &one, &two, &ten, &one, sums + 1, &positive))
    return puts(phasec_error());
  printf("%s %g %g %d\n", phasec_model_target(trained), sums[0], sums[1],
         positive);
  return 0;
}
