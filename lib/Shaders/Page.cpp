// Puts the page together: its document, what it must know of the model, and its
// scripts.

#include "phasec/Shaders/Page.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace phasec::shaders {
namespace {

struct PagePart {
  std::string_view name, text;
};

} // namespace

/// The document, and then the scripts in their order.
static constexpr PagePart pageParts[] = {
#include "Page.inc"
};

Settings pageSettings() {
  return {.name = "field", .results = {"color", "result"}};
}

static llvm::json::Array toJson(scene::Point point) {
  return llvm::json::Array(point);
}

/// In the unit cube, the first view of `phasec render --orbit`.
static llvm::json::Object firstView(const model::SceneFacts &facts) {
  scene::Pose pose = facts.path.empty()
                         ? scene::circle(facts.orbit, facts.transform, 1)[0]
                         : scene::follow(facts.path, facts.transform, 1)[0];
  return llvm::json::Object{
      {"eye", toJson(facts.transform.toCube(scene::column(pose, 3)))},
      {"back", toJson(scene::column(pose, 2))},
      {"up", toJson(facts.up())}};
}

std::string writePage(const Shader &shader, const std::string &title,
                      const model::SceneFacts &facts, bool isFlat) {
  llvm::json::Value data = llvm::json::Object{
      {"title", llvm::json::isUTF8(title) ? title : llvm::json::fixUTF8(title)},
      {"weights", pageWeightsFile},
      {"shader", shader.code},
      {"description", llvm::cantFail(llvm::json::parse(shader.description))},
      {"size", {facts.lens.width, facts.lens.height}},
      {"angle", facts.lens.angle()},
      {"background", model::nameOf(facts.background)},
      {"view", isFlat ? llvm::json::Value(nullptr) : firstView(facts)}};
  // Without a `<`, no text can end the element.
  std::string json = llvm::formatv("{0}", data);
  std::string page(pageParts[0].text);
  page += R"(<script type="application/json" id="model">)" +
          llvm::join(llvm::split(json, '<'), "\\u003c") + "</script>\n";
  page += "<script type=\"module\">\n";
  for (const PagePart &script : llvm::drop_begin(pageParts))
    page.append(script.text) += '\n';
  return page + "</script>\n";
}

} // namespace phasec::shaders
