// The table of platforms.

#include "phasec/Target/Platform.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace phasec::target {

// Below x86-64-v3, an f16 is converted by a call to the C compiler's library.
// On Windows, GCC and LLVM pass its argument in different registers.
static constexpr Platform platforms[] = {
    {"linux-x86-64", "x86_64-pc-linux-gnu", 1},
    {"linux-aarch64", "aarch64-unknown-linux-gnu", 0},
    {"windows-x86-64", "x86_64-w64-windows-gnu", 3}};

ArrayRef<Platform> Platform::all() { return platforms; }

const Platform &Platform::host() {
  return *find(Triple(sys::getProcessTriple()).isX86() ? "linux-x86-64"
                                                       : "linux-aarch64");
}

const Platform *Platform::find(StringRef name) {
  for (const Platform &platform : platforms)
    if (platform.name == name)
      return &platform;
  return nullptr;
}

std::vector<TargetInfo> Platform::commonCpus() const {
  if (lowestLevel)
    return {TargetInfo::cpu(3), TargetInfo::cpu(4)};
  return {TargetInfo::cpu(1)};
}

Error Platform::check(const TargetInfo &machine) const {
  if (!machine.cpuLevel || (lowestLevel && machine.cpuLevel >= lowestLevel))
    return Error::success();
  std::string choices = "cpu";
  if (lowestLevel)
    choices += ", or " + TargetInfo::cpu(lowestLevel).name() + " or later";
  return createStringError(machine.name() + " is not a target of " + name +
                           "; give " + choices);
}

std::string Platform::nameOf(const TargetInfo &machine) const {
  if (machine.isGpu() || lowestLevel)
    return machine.name();
  return Triple(triple).getArchName().str();
}

} // namespace phasec::target
