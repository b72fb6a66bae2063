// The C header of an object file. Every name in it has a prefix, which keeps
// most of the user's names from being keywords or macros.

#include "Header.h"

#include "phasec/Runtime/Instance.h"
#include "phasec/Target/Object.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace phasec::runtime;

namespace phasec::pipeline {
namespace {

/// A byte that is not ASCII becomes its code, so that such names stay distinct.
std::string identifier(StringRef text) {
  std::string name;
  for (char c : text) {
    if (isAlnum(c))
      name += c;
    else if (!isASCII(c))
      name += "x" + toHex(StringRef(&c, 1), /*LowerCase=*/true);
    else if (!name.ends_with('_'))
      name += '_';
  }
  return name;
}

/// The names of one C scope.
class Names {
public:
  std::string claim(const Twine &wanted) {
    std::string base = identifier(wanted.str());
    std::string name = base;
    for (int copy = 2; isReserved(name) || !taken.insert(name).second; ++copy)
      name = identifier(base + "_" + itostr(copy));
    return name;
  }

private:
  /// The keywords that have an underscore, and the names of types and limits.
  static bool isReserved(StringRef name) {
    constexpr StringRef endings[] = {"_t",   "_cast", "_eq",   "_MAX",
                                     "_MIN", "_C",    "_WIDTH"};
    return any_of(endings,
                  [&](StringRef end) { return name.ends_with(end); }) ||
           is_contained({"static_assert", "thread_local", "typeof_unqual",
                         "co_await", "co_return", "co_yield",
                         "contract_assert"},
                        name);
  }

  StringSet<> taken;
};

/// A string literal that is also safe in a comment.
std::string literal(StringRef text) {
  std::string quoted = "\"";
  for (unsigned char c : text) {
    if (isPrint(c) && !StringRef("\"\\?*").contains(c))
      quoted += c;
    else
      quoted +=
          {'\\', char('0' + c / 64), char('0' + c / 8 % 8), char('0' + c % 8)};
  }
  return quoted + "\"";
}

/// An f16 is its bits, and a bool one byte.
StringRef typeName(ElementType type) {
  constexpr StringRef names[] = {"float", "uint16_t", "int32_t", "uint32_t",
                                 "uint8_t"};
  return names[static_cast<size_t>(type)];
}

void writeFunction(raw_ostream &out, const std::string &function,
                   const Plan &plan, const Program &program) {
  Names scope;
  std::string parameters;
  std::vector<std::string> arrays;
  for (uint32_t index :
       concat<const uint32_t>(program.arguments, program.results)) {
    const Buffer &buffer = plan.buffers[index];
    bool isArgument = buffer.role == Role::Argument;
    arrays.push_back(scope.claim((isArgument ? "in_" : "out_") + buffer.name));
    parameters +=
        formatv(",\n    {0}{1} *{2} /* [items]", isArgument ? "const " : "",
                typeName(buffer.type), arrays.back());
    for (int64_t size : buffer.shape)
      parameters += "[" + itostr(size) + "]";
    parameters += " */";
  }
  bool takesItems = program.call || !arrays.empty();

  out << "\n/* "
      << (program.call ? "Runs the kernel "
                       : "Takes a step of the train block ")
      << literal(program.name) << ". */\n"
      << "static inline phasec_status " << function
      << "(\n    phasec_model *model" << (takesItems ? ", int64_t items" : "")
      << parameters << ") {\n";
  if (!arrays.empty())
    out << "  const void *arrays[] = {" << join(arrays, ", ") << "};\n";
  out << "  return phasec_run(\n      model, " << literal(program.name)
      << ",\n      " << literal(signatureOf(plan, program)) << ",\n      "
      << (takesItems ? "items, " : "0, ")
      << (arrays.empty() ? "NULL, " : "arrays, ") << arrays.size() << ");\n}\n";
}

} // namespace

std::string prefixFor(StringRef name) {
  std::string prefix = StringRef(identifier(name)).trim('_').str();
  // The interface's own names begin with "phasec".
  if (prefix.empty() || isDigit(prefix[0]) ||
      StringRef(prefix + "_").starts_with_insensitive("phasec_"))
    prefix = StringRef("model_" + prefix).rtrim('_').str();
  return prefix;
}

std::string writeHeader(const std::string &prefix, const Bundle &bundle,
                        StringRef platform, bool hasWeights) {
  std::vector<std::string> targets;
  targets.reserve(bundle.variants.size());
  for (const Variant &variant : bundle.variants)
    targets.push_back(variant.target);
  Names scope;
  std::string symbol = target::objectSymbol(prefix);
  std::string header;
  raw_string_ostream out(header);
  out << formatv(R"(/* Written by phasec. The object has code for {0}, and {1}.
   It links on {5}. Arrays are dense, and in the device's memory. */

#ifndef PHASEC_HEADER_{2}
#define PHASEC_HEADER_{2}

#include <phasec/phasec.h>

#ifdef __cplusplus
extern "C" {{
#endif

extern const phasec_object {3};

static inline const phasec_object *{4}(void) {{
  return &{3};
}
)",
                 join(targets, ", "), hasWeights ? "weights" : "no weights",
                 prefix, symbol, scope.claim(prefix + "_object"), platform);

  const Plan &plan = bundle.variants.front().plan;
  for (const Program &program : plan.programs)
    if (!program.name.starts_with('@'))
      writeFunction(out, scope.claim(prefix + "_" + program.name), plan,
                    program);
  out << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return header;
}

} // namespace phasec::pipeline
