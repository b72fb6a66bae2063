// Findings as text, as JSON, and inside an `llvm::Error`.

#include "phasec/Frontend/Findings.h"

#include "llvm/ADT/STLExtras.h"

using namespace phasec;
using namespace phasec::frontend;
namespace json = llvm::json;

static constexpr size_t maxShownErrors = 20;
static constexpr llvm::StringLiteral severityNames[] = {"error", "warning",
                                                        "remark"};

std::string Place::text() const {
  return line ? path + ":" + std::to_string(line) + ":" + std::to_string(column)
              : path;
}

std::string Finding::text() const {
  return (place.path.empty() ? "" : place.text() + ": ") +
         severityNames[size_t(severity)].str() + ": " + message +
         (kind.empty() ? "" : " [" + kind + "]") + "\n" + excerpt;
}

namespace {
struct FindingsError : llvm::ErrorInfo<FindingsError> {
  explicit FindingsError(Findings findings) : findings(std::move(findings)) {}

  void log(llvm::raw_ostream &out) const override {
    std::string text;
    for (const Finding &each :
         llvm::ArrayRef(findings).take_front(maxShownErrors))
      text += each.text();
    if (findings.size() > maxShownErrors)
      text += "note: further errors are not shown";
    out << llvm::StringRef(text).rtrim('\n');
  }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  // NOLINTNEXTLINE(readability-identifier-naming): the name is LLVM's.
  static inline char ID;
  Findings findings;
};
} // namespace

llvm::Error frontend::toError(Findings findings) {
  return llvm::make_error<FindingsError>(std::move(findings));
}

Findings frontend::toFindings(llvm::Error error) {
  Findings findings;
  llvm::handleAllErrors(
      std::move(error),
      [&](const FindingsError &found) {
        llvm::append_range(findings, found.findings);
      },
      [&](const llvm::ErrorInfoBase &other) {
        findings.push_back({.message = other.message()});
      });
  return findings;
}

/// A file may hold any bytes, and JSON only UTF-8.
static std::string asUtf8(const std::string &text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

static json::Object toObject(const Place &place, const std::string &message) {
  return json::Object{{"file", asUtf8(place.path)},
                      {"line", place.line},
                      {"column", place.column},
                      {"end_column", place.endColumn},
                      {"message", asUtf8(message)}};
}

static bool fromObject(const json::Value &value, Place &place,
                       std::string &message, json::Path path) {
  json::ObjectMapper object(value, path);
  return object && object.map("file", place.path) &&
         object.map("line", place.line) && object.map("column", place.column) &&
         object.map("end_column", place.endColumn) &&
         object.map("message", message);
}

json::Value frontend::toJSON(const Finding &finding) {
  json::Array notes;
  for (const Note &note : finding.notes)
    notes.push_back(toObject(note.place, note.message));
  json::Object object = toObject(finding.place, finding.message);
  object["severity"] = severityNames[size_t(finding.severity)];
  object["kind"] = finding.kind;
  object["notes"] = std::move(notes);
  return object;
}

bool frontend::fromJSON(const json::Value &value, Finding &finding,
                        json::Path path) {
  if (!fromObject(value, finding.place, finding.message, path))
    return false;
  const json::Object &object = *value.getAsObject();
  const auto *severity =
      llvm::find(severityNames, object.getString("severity").value_or(""));
  const json::Array *notes = object.getArray("notes");
  if (severity == std::end(severityNames) || !notes)
    return false;
  finding.severity = Severity(severity - severityNames);
  finding.kind = object.getString("kind").value_or("");
  return llvm::all_of(*notes, [&](const json::Value &each) {
    Note &note = finding.notes.emplace_back();
    return fromObject(each, note.place, note.message, path);
  });
}
