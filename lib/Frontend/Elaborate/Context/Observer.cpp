// Notes what the names in a program stand for, so that an editor can show it.

#include "Elaborate/Context/Observer.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace phasec;
using namespace phasec::frontend;

static constexpr size_t mostCases = 9, mostShownElements = 16;

template <typename Case>
static void addCase(std::vector<Case> &cases, Case added) {
  if (added != Case() && cases.size() < mostCases &&
      !llvm::is_contained(cases, added))
    cases.push_back(std::move(added));
}

static std::string typeShown(const Value &value) {
  if (const auto *instance = value.get<Instance *>())
    return (*instance)->field->name.text.str();
  if (const Aggregate *list = value.aggregate(Aggregate::Kind::List))
    return "a list of " + std::to_string(list->items.size());
  return value && !value.is<Unset>() ? describe(value) : "";
}

static std::string spellScalar(Element element, Scalar x) {
  if (element == Element::Bool)
    return x.integer ? "true" : "false";
  if (!isFloat(element))
    return std::to_string(x.integer);
  std::array<char, 32> digits;
  std::string text(digits.data(),
                   std::to_chars(digits.begin(), digits.end(), x.real,
                                 std::chars_format::general, 8)
                       .ptr);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

static std::string spellElements(Element element, ArrayRef<int64_t> shape,
                                 ArrayRef<Scalar> elements) {
  if (shape.empty())
    return spellScalar(element, elements.front());
  size_t width = elements.size() / shape.front();
  SmallVector<std::string> rows;
  for (size_t first = 0; first < elements.size() && first < mostShownElements;
       first += width)
    rows.push_back(spellElements(element, shape.drop_front(),
                                 elements.slice(first, width)));
  if (rows.size() * width < elements.size())
    rows.emplace_back("...");
  return "[" + llvm::join(rows, ", ") + "]";
}

/// As source text, if it is known and has any.
static std::string valueShown(const Value &value) {
  if (const auto *number = value.get<Numeric>(); number && number->known)
    return spellElements(number->element, number->shape, *number->known);
  if (const auto *text = value.get<StringRef>())
    return ("\"" + *text + "\"").str();
  const Aggregate *whole = value.aggregate();
  if (!whole || whole->nodes > int64_t(mostShownElements))
    return "";
  SmallVector<std::string> parts;
  for (auto [i, item] : llvm::enumerate(whole->items)) {
    std::string part = valueShown(item);
    if (part.empty())
      return "";
    parts.push_back(whole->names.empty() ? part
                                         : whole->names[i].str() + ": " + part);
  }
  if (whole->kind == Aggregate::Kind::Range)
    return llvm::join(parts, "..");
  return value.record() ? "(" + llvm::join(parts, ", ") + ")"
                        : "[" + llvm::join(parts, ", ") + "]";
}

static const char *calleeOf(const Value &value) {
  if (const auto *closure = value.get<Closure>())
    return closure->function->name.text.data();
  if (const auto *type = value.get<FieldType>())
    return type->field->name.text.data();
  if (const auto *instance = value.get<Instance *>())
    return calleeOf((*instance)->members.lookup("call").value);
  const auto *type = value.get<DataType>();
  return type && type->structure
             ? type->structure->declaration->name.text.data()
             : nullptr;
}

Observer::Observer(const Sources &sources, Observations &observations)
    : texts{sources.main.text}, observations(observations) {
  for (const auto &[name, file] : sources.modules)
    texts.emplace_back(file.text);
}

Observation *Observer::at(StringRef name) {
  auto holds = [&](StringRef text) {
    return std::less_equal()(text.begin(), name.begin()) &&
           std::less()(name.begin(), text.end());
  };
  return llvm::any_of(texts, holds) ? &observations[name.data()] : nullptr;
}

void Observer::sawValue(StringRef name, const Value &value) {
  Observation *seen = at(name);
  if (!seen)
    return;
  addCase(seen->types, typeShown(value));
  addCase(seen->callees, calleeOf(value));
  if (seen->values.size() < mostCases)
    addCase(seen->values, valueShown(value));
}

void Observer::sawOwner(StringRef name, const Value &owner) {
  Observation *seen = at(name);
  if (!seen)
    return;
  SmallVector<std::pair<StringRef, const Value *>> members;
  Value element = Numeric();
  if (const auto *module = owner.get<Module *>()) {
    addCase(seen->owners, (*module)->file->text.data());
  } else if (const auto *instance = owner.get<Instance *>()) {
    addCase(seen->owners, (*instance)->field->name.text.data());
    for (const auto &[each, member] : (*instance)->members)
      members.emplace_back(each, &member.value);
  } else if (const Aggregate *record = owner.record()) {
    if (record->structure)
      addCase(seen->owners, record->structure->declaration->name.text.data());
    for (auto [each, item] : llvm::zip(record->names, record->items))
      members.emplace_back(each, &item);
  } else if (Shape shape = shapeOf(owner);
             owner.isNumeric() && shape.size() == 1) {
    element =
        Numeric{owner.is<Numeric>() ? owner.get<Numeric>()->element
                                    : owner.get<TensorView>()->tensor->element};
    for (StringRef letters : {"xyzw", "rgba"})
      for (int64_t i = 0; i < std::min<int64_t>(shape[0], 4); ++i)
        members.emplace_back(letters.substr(i, 1), &element);
  }
  if (seen->alternatives.empty() &&
      !llvm::is_contained(llvm::make_first_range(members), name))
    for (auto [each, value] : members)
      seen->alternatives.emplace_back(each, typeShown(*value));
}

void Observer::sawCall(StringRef name, ArrayRef<Argument> arguments,
                       const Value &result) {
  Observation *seen = at(name);
  if (!seen || !result || seen->calls.size() >= mostCases)
    return;
  auto shown = llvm::map_to_vector(arguments, [](const Argument &each) {
    return (each.name + (each.name.empty() ? "" : ": ") + typeShown(each.value))
        .str();
  });
  addCase(seen->calls,
          "(" + llvm::join(shown, ", ") + ") -> " + typeShown(result));
}

void Observer::sawSpecialization(StringRef name, const Variable *bound,
                                 const Variable *outer, const Value &result) {
  if (!at(name))
    return;
  SmallVector<Argument> arguments;
  for (; bound != outer; bound = bound->outer)
    if (bound->value)
      arguments.insert(arguments.begin(), {bound->value, bound->name});
  sawCall(name, arguments, result);
}
