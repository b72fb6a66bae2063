// Lets a pass take a machine as an option, by its name.

#ifndef PHASEC_TRANSFORMS_TARGETOPTION_H
#define PHASEC_TRANSFORMS_TARGETOPTION_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "llvm/Support/CommandLine.h"

template <>
class llvm::cl::parser<phasec::TargetInfo>
    : public basic_parser<phasec::TargetInfo> {
public:
  using basic_parser::basic_parser;

  /// True on an error.
  static bool parse(Option &option, StringRef, StringRef name,
                    phasec::TargetInfo &target) {
    std::optional<phasec::TargetInfo> found = phasec::TargetInfo::find(name);
    if (!found)
      return option.error("there is no machine '" + name + "'");
    target = *found;
    return false;
  }
  static void print(raw_ostream &stream, const phasec::TargetInfo &target) {
    stream << target.name();
  }
  StringRef getValueName() const override { return "machine"; }
  void printOptionDiff(const Option &option, const phasec::TargetInfo &,
                       const OptVal &, size_t width) const {
    printOptionNoValue(option, width);
  }
};

#endif // PHASEC_TRANSFORMS_TARGETOPTION_H
