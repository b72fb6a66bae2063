// The formatter, with errors in the form that the compiler gives them.

#ifndef PHASEC_FRONTEND_FORMAT_H
#define PHASEC_FRONTEND_FORMAT_H

#include "phasec/Frontend/Request.h"

namespace phasec::frontend {

llvm::Expected<std::string> formatSource(const SourceFile &file);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_FORMAT_H
