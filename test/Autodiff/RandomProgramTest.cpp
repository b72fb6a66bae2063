// Random nests of maps, scans, guards and branches, against finite differences
// and the transpose identity.

#include "GradientCheck.h"

#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>
#include <random>

namespace {

/// Writes a kernel body. Its values stay small, and its conditions do not
/// depend on the parameters, so that finite differences are accurate.
class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {}

  std::string body() {
    statements(3);
    std::string total = scalar();
    for (size_t i = 0; i < scope.scalars.size(); ++i)
      total = define("arith.addf {0}, {1} : f32", total, scope.scalars[i]);
    return text + "%loss = arith.negf " + total + " : f32\n";
  }

private:
  struct Array {
    std::string name, type;
  };

  struct Scope {
    std::vector<std::string> scalars{"%a", "%b", "%half"};
    std::vector<Array> arrays{{"%x", "tensor<4xf32>"}, {"%y", "tensor<4xf32>"}};
    /// From 0 to 4, so each can be a count.
    std::vector<std::string> indices{"%c1", "%c4", "%item", "%n"};
  };

  template <typename... Arguments>
  void line(const char *format, const Arguments &...arguments) {
    text += llvm::formatv(false, format, arguments...).str() + "\n";
  }

  std::string fresh() { return "%v" + std::to_string(names++); }

  template <typename... Arguments>
  std::string define(const char *format, const Arguments &...arguments) {
    std::string name = fresh();
    text += name + " = ";
    line(format, arguments...);
    return name;
  }

  /// Favours the latest, which makes long chains and reads at a loop's own
  /// index.
  template <typename T>
  T pick(const std::vector<T> &values) {
    return random() % 2 ? values.back() : values[random() % values.size()];
  }
  std::string scalar() { return pick(scope.scalars); }
  std::string index() { return pick(scope.indices); }

  std::string condition() {
    std::array sides{index(), scope.indices[random() % 4]};
    return define("arith.cmpi ne, {0}, {1} : i32", sides[0], sides[1]);
  }

  void statements(int depth) {
    for (int left = 2 + random() % 4; left > 0; --left)
      if (depth == 0 || random() % 2)
        scope.scalars.push_back(formula());
      else if (unsigned kind = random() % 3; kind == 0)
        branch(depth - 1);
      else
        loop(depth - 1, kind == 1);
  }

  std::string term() {
    Array array = pick(scope.arrays);
    std::string at = index();
    switch (random() % 8) {
    case 0:
      return define("phase.gather %wv[{0}] : !phase.table<16xf32> -> f32", at);
    case 1:
      array.name = define("phase.insert {0}, {1}[{2}] : f32 into {3}", scalar(),
                          array.name, at, array.type);
      scope.arrays.push_back(array);
      [[fallthrough]];
    case 2:
      return define("phase.sum {0} : {1} -> f32", array.name, array.type);
    case 3:
      return scalar();
    default:
      return define("phase.extract {0}[{1}] : {2} -> f32", array.name, at,
                    array.type);
    }
  }

  std::string formula() {
    std::array ops{"addf", "subf", "mulf"};
    std::array operands{scalar(), term()};
    return define("math.sin {0} : f32",
                  define("arith.{0} {1}, {2} : f32", ops[random() % 3],
                         operands[0], operands[1]));
  }

  void branch(int depth) {
    Scope outer = scope;
    std::string result = define("scf.if {0} -> (f32) {{", condition());
    for (const char *end : {"} else {{", "}"}) {
      statements(depth);
      line("scf.yield {0} : f32", scalar());
      line(end);
      scope = outer;
    }
    scope.scalars.push_back(result);
  }

  void loop(int depth, bool isMap) {
    Scope outer = scope;
    std::string count = index(), result = fresh(), i = fresh();
    unsigned bound = 4 + random() % 2;
    std::string stacked = llvm::formatv("tensor<{0}xf32>", bound);
    bool reverse = random() % 3 == 0;
    scope.indices.push_back(i);
    if (isMap) {
      line("{0}:2 = phase.map {1} bound {2} stacks 1 -> ({3}, f32) {{", result,
           count, bound, stacked);
      line("^bb0({0}: i32):", i);
    } else {
      std::array carried{fresh(), fresh()}, inits{scalar(), scalar()};
      line("{0}:4 = phase.scan {1} {2} bound {3} from({4}, {5} : f32, f32) -> "
           "(f32, f32, {6}, i32) {{",
           result, reverse ? "reverse" : "", count, bound, inits[0], inits[1],
           stacked);
      line("^bb0({0}: i32, {1}: f32, {2}: f32):", i, carried[0], carried[1]);
      llvm::append_range(scope.scalars, carried);
    }
    statements(depth);
    if (!isMap && !reverse && random() % 2)
      line("phase.guard {0}", condition());
    std::array yielded{scalar(), scalar(), scalar()};
    line(isMap ? "phase.yield {0}, {1} : f32, f32 }"
               : "phase.yield {0}, {1}, {2} : f32, f32, f32 }",
         yielded[0], yielded[1], yielded[2]);

    scope = outer;
    scope.arrays.push_back({result + (isMap ? "#0" : "#2"), stacked});
    if (!isMap || random() % 2)
      scope.scalars.push_back(result + "#1");
    scope.indices.push_back(isMap || random() % 2 ? count : result + "#3");
  }

  std::mt19937 random;
  Scope scope;
  std::string text;
  int names = 0;
};

} // namespace

TEST(Gradient, RandomPrograms) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    std::string body = Generator(seed).body();
    SCOPED_TRACE(body);
    phasec::test::GradientCheck check(body);
    check.expectFiniteDifference();
    check.expectTransposeIdentity();
  }
}
