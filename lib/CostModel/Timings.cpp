// Measured times, to and from JSON.

#include "phasec/CostModel/Timings.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>
#include <functional>

using namespace phasec::costmodel;
namespace json = llvm::json;

static constexpr int64_t timingsVersion = 1;

template <typename Choice>
json::Object Timings<Choice>::toJson() const {
  json::Object known, fixed, varied;
  for (auto member : Choice::Facts::members())
    if (facts.*member.value)
      known[member.name] = facts.*member.value;
  for (auto member : Choice::members()) {
    auto column = llvm::map_range(
        rows, [&](const Row &row) { return row.choice.*member.value; });
    if (llvm::all_equal(column))
      fixed[member.name] = *column.begin();
    else
      varied[member.name] = json::Array(column);
  }
  json::Object line{{"version", timingsVersion},
                    {"facts_version", factsVersion},
                    {"kind", Choice::keyword},
                    {"name", name},
                    {"items", items},
                    {"facts", std::move(known)},
                    {"fixed", std::move(fixed)},
                    {"varied", std::move(varied)},
                    {"ns", json::Array(llvm::map_range(rows, [](Row row) {
                       return std::lround(1000 * row.microseconds);
                     }))}};
  if (rows.front().registers) {
    line["registers"] =
        json::Array(llvm::map_range(rows, std::mem_fn(&Row::registers)));
    line["local_bytes"] =
        json::Array(llvm::map_range(rows, std::mem_fn(&Row::localBytes)));
  }
  return line;
}

template <typename Choice>
llvm::Expected<Timings<Choice>>
Timings<Choice>::fromJson(const json::Object &object) {
  if (object.getInteger("version") != timingsVersion ||
      object.getInteger("facts_version") != factsVersion)
    return llvm::createStringError(
        "this phasec reads timings of version " + llvm::Twine(timingsVersion) +
        ", with facts of version " + llvm::Twine(factsVersion));
  Timings timings;
  std::map<std::string, int64_t> known, fixed;
  std::map<std::string, std::vector<int64_t>> varied;
  std::vector<int64_t> nanoseconds;
  json::Value value = json::Object(object);
  json::Path::Root root("timings");
  json::ObjectMapper mapper(value, root);
  if (!mapper.map("name", timings.name) ||
      !mapper.map("items", timings.items) || !mapper.map("facts", known) ||
      !mapper.map("fixed", fixed) || !mapper.map("varied", varied) ||
      !mapper.map("ns", nanoseconds))
    return root.getError();
  if (nanoseconds.empty() || llvm::any_of(varied, [&](const auto &column) {
        return column.second.size() != nanoseconds.size();
      }))
    return llvm::createStringError(
        "'ns' and each of 'varied' must have a number for every candidate");

  for (auto member : Choice::Facts::members())
    timings.facts.*member.value = known[member.name.str()];
  for (auto [index, time] : llvm::enumerate(nanoseconds)) {
    Choice choice;
    for (auto member : Choice::members())
      if (std::string key = member.name.str(); varied.contains(key))
        choice.*member.value = varied[key][index];
      else if (fixed.contains(key))
        choice.*member.value = fixed[key];
    timings.rows.push_back({choice, time / 1000.0});
  }
  return timings;
}

template struct phasec::costmodel::Timings<Schedule>;
template struct phasec::costmodel::Timings<Partition>;
