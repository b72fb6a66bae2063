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

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_DIAGNOSE_H
