// The operating systems and architectures that an object can be made for.

#ifndef PHASEC_TARGET_PLATFORM_H
#define PHASEC_TARGET_PLATFORM_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace phasec::target {

struct Platform {
  static llvm::ArrayRef<Platform> all();
  /// The one that phasec runs on.
  static const Platform &host();
  /// Null if there is none of that name.
  static const Platform *find(llvm::StringRef name);

  /// The CPUs that an object for "cpu" has code for.
  std::vector<TargetInfo> commonCpus() const;
  /// Refuses a CPU that `--target` names, if it is not one of this platform's.
  llvm::Error check(const TargetInfo &machine) const;
  /// What an object and its header call the code for a machine.
  std::string nameOf(const TargetInfo &machine) const;

  /// As `--platform` spells it.
  llvm::StringLiteral name;
  llvm::StringLiteral triple;
  /// The lowest level of x86-64 that it takes; zero on another architecture.
  int lowestLevel;
};

} // namespace phasec::target

#endif // PHASEC_TARGET_PLATFORM_H
