// Writes the shader that tries a device's matrices, which lavapipe cannot run.

#include "../../../lib/Runtime/Vulkan/Session.h"

#include <iostream>

int main() { std::cout << phasec::runtime::vulkan::writeMatrixProbe().image; }
