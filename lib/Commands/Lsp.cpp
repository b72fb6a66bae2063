// phasec lsp: the language server.

#include "Command.h"
#include "Source.h"

#include "phasec/Lsp/Server.h"
#include "phasec/Pipeline/Diagnose.h"

namespace phasec::tool {

static Outcome serveEditor(const Options &options) {
  auto checkFully = [&](frontend::Request request) {
    request.entries.clear();
    // `diagnose` gives any error that this finds.
    (void)addEntries(request);
    return pipeline::diagnose(request, options.target, /*withRemarks=*/true);
  };
  return toStatus(
      lsp::serve({PHASEC_VERSION, options.target.isGpu(), checkFully}));
}

Command lspCommand() {
  return {"lsp",
          "lsp [--target TARGET]",
          "Serves an editor, by the Language Server Protocol.",
          {},
          {"target"},
          serveEditor};
}

} // namespace phasec::tool
