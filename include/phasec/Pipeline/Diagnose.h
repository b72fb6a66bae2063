// All that the compiler has to say of a program, without making machine code.

#ifndef PHASEC_PIPELINE_DIAGNOSE_H
#define PHASEC_PIPELINE_DIAGNOSE_H

#include "phasec/Frontend/Findings.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::pipeline {

/// The errors in any kernel or train block. If there are none, the warnings.
/// The machine's limits, and the remarks, are those of the request's entries.
frontend::Findings diagnose(const frontend::Request &request,
                            const TargetInfo &machine, bool withRemarks);

/// The text of a warning for each param that no train block's loss depends on.
/// It is empty for a program with no train block, or with an error.
std::string warnOfUntrained(const frontend::Request &request);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_DIAGNOSE_H
