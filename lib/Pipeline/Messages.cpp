// Describes a module's messages to the runtime.

#include "Messages.h"

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Frontend/Lower.h"

using namespace mlir;
using namespace phasec;

static runtime::ElementType shownElement(Type type) {
  using enum runtime::ElementType;
  Type element = getElementTypeOrSelf(type);
  if (element.isIntOrIndex())
    return element.isInteger(1)          ? Bool
           : element.isUnsignedInteger() ? U32
                                         : I32;
  return F32;
}

static runtime::Message::Occasion exportOccasion(phase::Occasion occasion) {
  switch (occasion) {
  case phase::Occasion::Print:
    return runtime::Message::Occasion::Print;
  case phase::Occasion::Assert:
    return runtime::Message::Occasion::Assert;
  case phase::Occasion::NonFinite:
    return runtime::Message::Occasion::NonFinite;
  }
  llvm_unreachable("unknown occasion");
}

std::vector<runtime::Message>
pipeline::exportMessages(ModuleOp module, const frontend::Sources &sources) {
  std::vector<runtime::Message> messages;
  for (auto op : module.getOps<phase::MessageOp>()) {
    auto [place, excerpt] = frontend::cite(sources, op.getLoc());
    std::vector<runtime::Phrase> phrases(1);
    for (Attribute part : op.getParts()) {
      if (auto text = dyn_cast<StringAttr>(part)) {
        phrases.back().text += text.getValue();
        continue;
      }
      Type type = cast<TypeAttr>(part).getValue();
      phrases.back().type = shownElement(type);
      phrases.back().shape = phase::shapeOf(type).vec();
      phrases.emplace_back();
    }
    messages.push_back({exportOccasion(op.getOccasion()), std::move(place),
                        std::move(excerpt), std::move(phrases)});
  }
  return messages;
}
