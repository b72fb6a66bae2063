// A program as a model file's metadata holds it.

#ifndef PHASEC_PIPELINE_STOREDPROGRAM_H
#define PHASEC_PIPELINE_STOREDPROGRAM_H

#include "phasec/Frontend/Request.h"
#include "phasec/Runtime/Safetensors.h"

namespace phasec::pipeline {

/// The file's version, and all that the request's meaning depends on: its
/// source, the library modules that it imports, its consts and its precision.
runtime::Metadata storeProgram(frontend::Request request);

/// A request without entries, from a file of any version. If the file is
/// `withoutSource`, the request has none either.
runtime::Result<frontend::Request>
loadProgram(const runtime::Metadata &metadata);

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_STOREDPROGRAM_H
