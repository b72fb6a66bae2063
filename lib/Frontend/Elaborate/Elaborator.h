// Runs a program at compile time, and emits ops for what cannot be known then.
//
// Specialisation, inlining, and the checking of types and shapes are all this
// one evaluation. A function that fails reports why and gives poison, or an
// empty optional. One that is given poison gives poison, and reports nothing.
//
// Its parts lie in four folders, and each uses only those above it:
//
//   Context    where the evaluation is: calls, scopes, errors and the builder
//   Build      operations on values, which are folded or become ops
//   Evaluate   walks the syntax tree
//   Assemble   makes the programs: calls, initialisers and a training step

#ifndef PHASEC_FRONTEND_ELABORATE_ELABORATOR_H
#define PHASEC_FRONTEND_ELABORATE_ELABORATOR_H

#include "phasec/Frontend/Findings.h"

#include "mlir/IR/BuiltinOps.h"

namespace phasec::frontend {

class Observer;

/// Fills the module, or else gives errors. With an observer, it
/// goes on after a syntax error.
Findings elaborate(const Request &request, mlir::ModuleOp module,
                   Observer *observer = nullptr);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ELABORATOR_H
