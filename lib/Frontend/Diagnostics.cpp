// Makes findings, with their place, the source line, a caret and the calls.

#include "Diagnostics.h"

#include "Locations.h"
#include "Sources.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Syntax/Lexer.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_ostream.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr size_t maxCallers = 4;
/// Each takes a search for its line, and nobody reads more.
static constexpr size_t maxFindings = 100;
/// Bytes of a long line that are shown on each side of the caret.
static constexpr size_t excerptRadius = 120;

static bool continuesCharacter(char c) { return (c & 0xc0) == 0x80; }

static void quote(llvm::raw_ostream &out, SourceLoc loc) {
  StringRef line = lineOf(*loc.file, loc.line);
  size_t caret = std::min<size_t>(loc.column - 1, line.size());
  StringRef before = line.take_front(caret).take_back(excerptRadius);
  for (char c : line.slice(caret - before.size(), caret + excerptRadius)) {
    bool isControl = llvm::isASCII(c) && !llvm::isPrint(c) && c != '\t';
    out << (isControl ? '?' : c);
  }
  out << '\n';
  for (char c : before)
    if (!continuesCharacter(c))
      out << (c == '\t' ? '\t' : ' ');
  out << "^\n";
}

static Place placeOf(SourceLoc loc) {
  return {loc.file->path, loc.line, loc.column,
          uint32_t(loc.column + tokenAt(loc).size())};
}

Finding frontend::toFinding(const Trace &trace, Severity severity,
                            StringRef kind, StringRef message) {
  Finding finding{severity, kind.str(), message.str()};
  if (trace.empty())
    return finding;
  auto isUsers = [](SourceLoc loc) { return !isLibraryFile(*loc.file); };
  auto primary = llvm::find_if(trace, isUsers);
  if (primary == trace.end())
    primary = trace.begin();
  finding.place = placeOf(*primary);

  llvm::raw_string_ostream out(finding.excerpt);
  auto note = [&](SourceLoc loc, StringRef text) {
    finding.notes.push_back({placeOf(loc), text.str()});
    out << finding.notes.back().place.text() << ": note: " << text << '\n';
    if (loc.line)
      quote(out, loc);
  };
  if (primary->line)
    quote(out, *primary);
  if (primary != trace.begin())
    note(trace.front(), "found here, in the library");
  Trace shown{*primary};
  for (SourceLoc caller : llvm::make_range(primary + 1, trace.end())) {
    if (!isUsers(caller) || !caller.line || shown.size() > maxCallers ||
        llvm::is_contained(shown, caller))
      continue;
    note(caller, "called from here");
    shown.push_back(caller);
  }
  return finding;
}

Findings frontend::toFindings(const Diagnostics &diagnostics,
                              Severity severity) {
  Findings findings;
  for (const Diagnostic &each : diagnostics) {
    Finding made =
        toFinding(each.trace, severity, nameOf(each.kind), each.message);
    if (llvm::none_of(findings, [&](const Finding &other) {
          return other.place == made.place && other.message == made.message;
        }))
      findings.push_back(std::move(made));
    if (findings.size() == maxFindings)
      break;
  }
  return findings;
}

Finding frontend::findingAt(const Sources &sources, mlir::Location location,
                            Severity severity, StringRef kind,
                            StringRef message) {
  Trace trace = toTrace(location, sources);
  if (trace.empty())
    trace.push_back({&sources.main});
  return toFinding(trace, severity, kind, message);
}

Finding frontend::findingAt(const Sources &sources, const Place &place,
                            Severity severity, StringRef kind,
                            StringRef message) {
  const SourceFile *file = findFile(sources, place.path);
  return toFinding({file ? SourceLoc{file, place.line, place.column}
                         : SourceLoc{&sources.main}},
                   severity, kind, message);
}

Citation frontend::cite(const Sources &sources, mlir::Location location) {
  Finding finding = findingAt(sources, location, Severity::Error, "", "");
  return {finding.place.text(), finding.excerpt};
}

std::string frontend::render(const Sources &sources, mlir::Location location,
                             StringRef message, StringRef severity) {
  auto [place, excerpt] = cite(sources, location);
  return (place + ": " + severity + ": " + message + "\n" + excerpt).str();
}
