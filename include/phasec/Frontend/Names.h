// Looking names up in a program without compiling it.

#ifndef PHASEC_FRONTEND_NAMES_H
#define PHASEC_FRONTEND_NAMES_H

#include "phasec/Frontend/Request.h"

namespace phasec::frontend {

/// Whether the main file declares `name`, or a module `module.name`.
bool declares(const Sources &sources, llvm::StringRef name);

/// A const that `-D` can replace, with the source text of its value.
struct Constant {
  std::string name, text;
};

/// The main file's, in their order. It skips what does not parse.
std::vector<Constant> listConstants(const Sources &sources);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_NAMES_H
