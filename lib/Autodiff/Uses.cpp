// Keeps the uses of a value few, by merging and by forgetting. To forget a use
// is safe, since it only leaves more unused.

#include "Uses.h"

using namespace mlir;
using namespace phasec::autodiff;

/// Of the uses of a value, and of the conditions of a use.
static constexpr size_t most = 8;

bool Uses::Use::includes(const Use &other) const {
  return !(other.extent < extent) &&
         llvm::all_of(conditions, [&](const Condition &condition) {
           return llvm::is_contained(other.conditions, condition);
         });
}

Extent Uses::extent() const {
  Extent best{Unused::All};
  for (const Use &use : list)
    if (use.conditions.empty())
      best = std::min(best, use.extent);
  return best;
}

void Uses::add(Use use) {
  // A use on each side of one choice is a use on both.
  for (Condition &condition : use.conditions) {
    Use opposite = use;
    opposite.extent = {Unused::All};
    opposite.conditions[&condition - use.conditions.begin()].second ^= true;
    const Use *other = llvm::find_if(
        list, [&](const Use &known) { return known.includes(opposite); });
    if (other == list.end() || other->extent.unused == Unused::All ||
        !llvm::is_contained(other->conditions,
                            Condition(condition.first, !condition.second)))
      continue;
    use.extent = std::max(use.extent, other->extent);
    use.conditions.erase(&condition);
    return add(std::move(use));
  }
  if (llvm::any_of(list, [&](const Use &known) { return known.includes(use); }))
    return;
  llvm::erase_if(list, [&](const Use &known) { return use.includes(known); });
  if (list.size() < most || use.conditions.empty())
    list.push_back(std::move(use));
}

void Uses::add(const Uses &uses) {
  for (const Use &use : uses.list)
    add(use);
  rows |= uses.rows;
  inRows = std::max(inRows, uses.inRows);
  if (!rows.empty() && rows.all())
    add(Use{inRows, {}});
}

void Uses::addRows(const Uses &uses, int64_t first, int64_t count,
                   int64_t length) {
  Uses part = uses.atLeast(Unused::Part);
  if (uses.extent().unused <= Unused::Clipped && first >= 0 &&
      first + count <= length) {
    part.rows.resize(length);
    part.rows.set(first, first + count);
    part.inRows = uses.extent();
  }
  add(part);
}

Uses Uses::ofRows(int64_t first, int64_t count) const {
  Uses part = with([](Extent extent) { return extent.ofRow().ofArray(); });
  if (!rows.empty() && rows.find_first_unset_in(first, first + count) < 0)
    part.add(Use{inRows, {}});
  return part;
}

Uses Uses::with(function_ref<Extent(Extent)> change) const {
  Uses changed;
  for (const Use &use : list)
    changed.add(Use{change(use.extent), use.conditions});
  return changed;
}

Uses Uses::atLeast(Unused least) const {
  return with([&](Extent extent) { return extent.atLeast(least); });
}

Uses Uses::onlyIf(ArrayRef<Condition> conditions) const {
  Uses changed;
  for (Use use : list) {
    for (const Condition &condition : conditions)
      if (!llvm::is_contained(use.conditions, condition))
        use.conditions.push_back(condition);
    changed.add(use.conditions.size() > most ? Use{{Unused::All}, {}} : use);
  }
  return changed;
}

Uses Uses::given(ArrayRef<Condition> conditions) const {
  Uses changed;
  for (Use use : list) {
    llvm::erase_if(use.conditions, [&](const Condition &condition) {
      return llvm::is_contained(conditions, condition);
    });
    changed.add(use);
  }
  return changed;
}
