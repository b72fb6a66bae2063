// phasec FILE: the program as text, at one stage of compilation.

#include "Command.h"
#include "Source.h"

#include "phasec/Runtime/File.h"

#include <iostream>

using phasec::pipeline::Stage;

namespace phasec::tool {

static Outcome compile(const Options &options) {
  bool gpu = options.target.isGpu();
  Stage stage = options.stage.value_or(gpu ? Stage::Ptx : Stage::Llvm);
  if (stage == Stage::Ptx && !gpu)
    return misuse("--emit=ptx needs a GPU as its --target");
  bool toFile = !options.output.empty() && options.output != "-";
  if (toFile)
    PHASEC_TRY(runtime::checkWritable(options.output));

  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  request->gpuDefaults = gpu;
  PHASEC_TRY(addEntries(*request, options.kernel));
  auto text = toResult(pipeline::emit(*request, options.target, stage));
  PHASEC_TRY(text.status());
  if (toFile)
    return runtime::writeFile(options.output, *text);
  std::cout << *text;
  return {};
}

Command compileCommand() {
  return {"",
          "FILE [--emit=STAGE] [--target=TARGET] [-o OUT] [options]",
          "Compiles a program and prints it at one stage; needs no GPU.",
          {"the source file"},
          {"emit", "target", "define", "kernel", "output"},
          compile};
}

} // namespace phasec::tool
