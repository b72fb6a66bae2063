// Turns the traces of errors into findings.

#ifndef PHASEC_FRONTEND_DIAGNOSTICS_H
#define PHASEC_FRONTEND_DIAGNOSTICS_H

#include "phasec/Frontend/Findings.h"
#include "phasec/Syntax/Diagnostics.h"

namespace phasec::frontend {

using namespace syntax;

/// At the innermost place of the trace that is the user's own.
Finding toFinding(const Trace &trace, Severity severity, StringRef kind,
                  StringRef message);

/// A function's mistake shows once, however often it is called.
Findings toFindings(const Diagnostics &diagnostics,
                    Severity severity = Severity::Error);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_DIAGNOSTICS_H
