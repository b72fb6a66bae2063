// Chooses a command, runs it, and turns every way of failing into a message and
// an exit status.

#include "Main.h"

#include "Command.h"
#include "Interrupt.h"
#include "Outputs.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Syntax/Hints.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/ErrorHandling.h"

#include <algorithm>
#include <iomanip>
#include <iostream>

using namespace phasec::tool;

static void printOverview(std::span<const Command> commands) {
  std::cout << "phasec compiles, trains and renders neural fields.\n\n";
  for (const Command &command : commands)
    std::cout << "  phasec " << std::left << std::setw(8)
              << (command.name.empty() ? "FILE" : command.name)
              << command.summary << "\n";
  std::cout << "\n'phasec COMMAND --help' and 'phasec FILE --help' list the "
               "options.\n'phasec --version' prints the version.\n";
}

/// What no command may replace. Some refuse more.
static Status checkNamedOutputs(const Command &command,
                                const Options &options) {
  for (const std::string &path : {options.record, options.video})
    PHASEC_TRY(checkReplaces(options, path, Product::Other));
  if (command.checksOutput)
    return {};
  Product product = command.name == "mesh"     ? Product::Mesh
                    : command.name == "export" ? Product::Splats
                                               : Product::Other;
  if (!options.output.empty())
    phasec::runtime::removeAbandonedFiles(options.output);
  return checkReplaces(options, options.output, product);
}

static Outcome execute(Command command, std::span<char *> words, Team *team) {
  if (std::ranges::count(command.options, "output"))
    command.options.emplace_back("overwrite");
  command.options.emplace_back("help");
  Result<Options> options = parseOptions(words, command.options);
  if (!options.ok())
    return misuse(options.message());
  options->team = team;
  if (options->help) {
    std::cout << command.summary << "\n\nusage: phasec " << command.synopsis
              << "\n\n"
              << describeOptions(command.options);
    return {};
  }
  size_t given = options->operands.size(), needed = command.operands.size();
  if (given < needed)
    return misuse(command.operands[given], " is missing");
  if (given > needed && !command.takesMoreOperands)
    return misuse("unexpected argument '", options->operands[needed], "'");
  if (options->output.ends_with(".phase") &&
      options->stage != phasec::pipeline::Stage::Phase)
    return misuse("-o names a source file, and would replace it");
  PHASEC_TRY(checkNamedOutputs(command, *options));
  return command.run(*options);
}

/// Also gives the line of usage that suits the words.
static Outcome dispatch(std::span<char *> words, std::string_view &synopsis,
                        Team *team) {
  const std::vector<Command> commands = {
      compileCommand(), checkCommand(), trainCommand(),   evalCommand(),
      renderCommand(),  viewCommand(),  camerasCommand(), meshCommand(),
      exportCommand(),  runCommand(),   verifyCommand(),  benchCommand(),
      explainCommand(), tuneCommand(),  formatCommand(),  lspCommand()};
  if (words.size() < 2 || !*words[1])
    return misuse("a command or a source file is missing");
  std::string_view first = words[1];
  if (first == "--help" || first == "-h" || first == "help") {
    printOverview(commands);
    return {};
  }
  if (first == "--version") {
    std::cout << "phasec " PHASEC_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
    return {};
  }

  auto command = std::ranges::find(commands, first, &Command::name);
  if (command != commands.end())
    words = words.subspan(1);
  else if (first.find_first_of("./-") == first.npos)
    return misuse(
        "unknown command '", first, "'",
        phasec::syntax::suggest(
            first, llvm::map_to_vector(commands, [](const Command &each) {
              return llvm::StringRef(each.name);
            })));
  else
    command = commands.begin();
  synopsis = command->synopsis;
  return execute(*command, words, team);
}

[[noreturn]] static void die(void *, const char *reason, bool) {
  std::cerr << "phasec: error: " << reason << "\n";
  std::_Exit(1);
}

int phasec::tool::runCommandLine(int argc, char **argv, Team *team) {
  handleSignals();
  // A pass that crashes then leaves a reproducer.
  llvm::CrashRecoveryContext::Enable();
  llvm::install_fatal_error_handler(die);
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { die(nullptr, "out of memory", false); });

  std::string_view synopsis = "COMMAND ...   ('phasec --help' lists them)";
  bool isQuiet = team && team->rank;
  if (isQuiet)
    for (std::ostream *stream : {&std::cout, &std::cerr})
      stream->setstate(std::ios::failbit);
  Outcome outcome;
  try {
    outcome = dispatch({argv, size_t(argc)}, synopsis, team);
  } catch (const std::bad_alloc &) {
    outcome = error("out of memory");
  } catch (const std::exception &problem) {
    outcome = error(problem.what());
  }
  if (isQuiet)
    std::cerr.clear();
  else if (outcome.status.ok() && !std::cout.flush())
    outcome = error("cannot write to standard output");
  if (outcome.status.ok())
    return 0;

  // The compiler's diagnostics come with their own place and severity.
  std::string message = outcome.status.message();
  if (!message.starts_with("error: ") &&
      message.find(": error: ") == message.npos)
    message = "phasec: error: " + message;
  std::cerr << message << (message.ends_with('\n') ? "" : "\n");
  if (!outcome.wrongUsage)
    return 1;
  std::cerr << "usage: phasec " << synopsis << "\n";
  return 2;
}
