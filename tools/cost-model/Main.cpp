// phasec-features: copies timings from standard input to standard output, and
// adds the compiler's own features and predictions to each line. With
// `--untimed`, it also adds the features of the candidates that were not timed.

#include "phasec/CostModel/Features.h"
#include "phasec/CostModel/Ranker.h"
#include "phasec/CostModel/Timings.h"

#include <iostream>

using namespace phasec::costmodel;
namespace json = llvm::json;

template <typename Choice>
static llvm::Error annotate(json::Object &line,
                            const phasec::TargetInfo &target,
                            bool withUntimed) {
  auto timings = Timings<Choice>::fromJson(line);
  if (!timings)
    return timings.takeError();
  const auto &facts = timings->facts;
  json::Array features, speeds, isRule, isCandidate;
  std::vector<Choice> all = candidates(facts, target);
  for (const auto &row : timings->rows) {
    const Choice &choice = row.choice;
    Features ofRow = featuresOf(facts, choice, target);
    line["feature_names"] = json::Array(ofRow.names);
    features.push_back(json::Array(ofRow.values));
    speeds.push_back(predictSpeed(facts, choice, target));
    isRule.push_back(choice == all.front());
    isCandidate.push_back(llvm::is_contained(all, choice));
  }
  json::Array untimed;
  for (const Choice &choice : all)
    if (withUntimed && !llvm::any_of(timings->rows, [&](const auto &row) {
          return row.choice == choice;
        }))
      untimed.push_back(json::Array(featuresOf(facts, choice, target).values));
  line["untimed"] = std::move(untimed);
  line["features"] = std::move(features);
  line["predicted_speed"] = std::move(speeds);
  line["is_rule"] = std::move(isRule);
  line["is_candidate"] = std::move(isCandidate);
  line["candidates"] = all.size();
  if constexpr (std::is_same_v<Choice, Schedule>) {
    line["is_brief"] = isBrief(facts, target);
    line["kernel_features"] = featuresOf(facts, target).values.size();
    line["rough_us"] = roughMicroseconds(
        facts, facts.items ? likelyItems(facts, target) : timings->items,
        target);
  }
  return llvm::Error::success();
}

static llvm::Error copyLine(llvm::StringRef text, bool withUntimed) {
  llvm::Expected<json::Value> value = json::parse(text);
  if (!value)
    return value.takeError();
  int sm = 0;
  int64_t simd = 0;
  std::string kind;
  json::Path::Root root("timings");
  json::ObjectMapper mapper(*value, root);
  if (!mapper || !mapper.map("sm", sm) || !mapper.map("simd", simd) ||
      !mapper.map("kind", kind))
    return root.getError();
  phasec::TargetInfo target = sm ? phasec::TargetInfo::nvidia(sm)
                                 : phasec::TargetInfo{.subgroupWidth = simd};
  json::Object &line = *value->getAsObject();
  if (llvm::Error error = kind == Schedule::keyword
                              ? annotate<Schedule>(line, target, withUntimed)
                              : annotate<Partition>(line, target, withUntimed))
    return error;
  llvm::outs() << *value << "\n";
  return llvm::Error::success();
}

int main(int count, char **words) {
  bool withUntimed = count > 1 && llvm::StringRef(words[1]) == "--untimed";
  unsigned number = 1;
  for (std::string text; std::getline(std::cin, text); ++number) {
    if (llvm::Error error = copyLine(text, withUntimed)) {
      llvm::errs() << "line " << number << ": error: " << error << "\n";
      llvm::consumeError(std::move(error));
      return 1;
    }
  }
}
