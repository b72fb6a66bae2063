// From source to a shader and its description.

#include "phasec/Shaders/Shader.h"

#include "Statements.h"

#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Frontend/Findings.h"
#include "phasec/Frontend/Lower.h"
#include "phasec/Pipeline/Passes.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using llvm::formatv;

namespace phasec::shaders {

static void describeShape(llvm::json::OStream &json, ArrayRef<int64_t> shape) {
  json.attributeBegin("shape");
  json.rawValue(formatv("[{0}]", llvm::iterator_range(shape)).str());
  json.attributeEnd();
}

static void describePorts(llvm::json::OStream &json, StringRef key,
                          ArrayRef<Port> ports) {
  constexpr const char *typeNames[] = {"f32", "i32", "u32", "bool"};
  json.attributeArray(key, [&] {
    for (const Port &port : ports)
      json.object([&] {
        json.attribute("name", port.label);
        json.attribute("type", typeNames[static_cast<int>(port.scalar)]);
        describeShape(json, phase::shapeOf(port.value.getType()));
      });
  });
}

static void describePlacement(llvm::json::OStream &json,
                              const Placement &placement) {
  json.attribute("name", placement.tensor);
  json.attribute("role", placement.role);
  json.attribute("type", StringRef(runtime::nameOf(placement.type)));
  describeShape(json, placement.shape);
  json.attribute("offset", placement.offset);
  if (placement.type == runtime::DataType::F16)
    json.attribute("unit_offset", placement.offset - 4);
  if (placement.rowBytes) {
    json.attribute("row_bytes", placement.rowBytes);
    json.attribute("transposed", placement.isTransposed);
  }
}

static std::string describeShader(const Shader &shader,
                                  const Function &function, StringRef name,
                                  const Settings &settings) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::json::OStream json(out, 2);
  json.object([&] {
    json.attribute("about", exportMark);
    json.attribute("version", formatVersion);
    json.attribute("language", Spelling(settings.language).words.name);
    json.attribute("function", name);
    describePorts(json, "arguments", function.arguments);
    describePorts(json, "results", function.results);
    json.attribute("returns", function.returns());
    json.attribute("group", settings.group);
    json.attribute("binding", settings.binding);
    json.attribute("bytes", shader.bytes);
    json.attribute("layout", shader.layout);
    json.attributeArray("tensors", [&] {
      for (const Placement &placement : shader.placements)
        json.object([&] { describePlacement(json, placement); });
    });
  });
  return text + "\n";
}

static llvm::Expected<Shader> printFunction(const Function &function,
                                            const frontend::Request &request,
                                            const Settings &settings) {
  const std::string &kernel = request.entries.front().name;
  Spelling spelling(settings.language);
  Identifiers identifiers(settings.name);
  // First, so that these get the names that callers expect.
  std::string name = identifiers.global(kernel);
  std::string buffer = identifiers.global("weights");
  std::string block = identifiers.global("Weights");

  WeightLayout layout;
  Preamble preamble(spelling, identifiers, layout, buffer);
  Statements statements(spelling, identifiers, preamble, request.sources);
  std::string definition = statements.print(function, name);
  Shader shader;
  layout.describe(shader);

  auto refuse = [&](Operation *op, const Twine &why) {
    return frontend::toError(
        {frontend::findingAt(request.sources, op->getLoc(),
                             frontend::Severity::Error, "", why.str())});
  };
  if (Operation *op = statements.unknown())
    return refuse(op, "a shader has no form of this operation ('" +
                          op->getName().getStringRef() + "')");
  if (shader.bytes > mostWeightBytes)
    return refuse(function.body->getParentOp(),
                  "this kernel's weights take " + Twine(shader.bytes >> 20) +
                      " MiB, and a shader's must be below 2 GiB");

  Writer out(spelling);
  out.comment(
      exportMark + " from kernel " + commentText(kernel) + " of " +
      commentText(llvm::sys::path::filename(request.sources.main.path)) + ".");
  out.comment(formatv("Call {0}, which is at the end. Bind the weights file "
                      "({1} bytes, layout {2}) here:",
                      name, shader.bytes, shader.layout));
  out.line(spelling.buffer(buffer, block, settings.group, settings.binding));
  shader.code = out.text + preamble.text() + "\n" + definition;
  shader.description = describeShader(shader, function, name, settings);
  return shader;
}

llvm::Expected<Shader> print(const frontend::Request &request,
                             const Settings &settings) {
  std::unique_ptr<MLIRContext> context = pipeline::createContext();
  auto module = frontend::lower(request, *context);
  if (!module)
    return module.takeError();
  if (llvm::Error error = pipeline::runPasses(
          **module, request.sources, [](OpPassManager &passes) {
            pipeline::addReferencePasses(passes);
            passes.addPass(phase::createRoundCorrectlyPass());
          }))
    return error;
  llvm::Expected<Function> function =
      makeFunction(**module, request, settings.results);
  if (!function)
    return function.takeError();
  return printFunction(*function, request, settings);
}

} // namespace phasec::shaders
