// Requests: entries, feeds, constants, modules, tensor names and damaged text.

#include "Program.h"

#include "phasec/Frontend/Lower.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace phasec;
using namespace phasec::test;

#define EXPECT_ERROR(request, text)                                            \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, errorsOf(request))

TEST(Request, TensorsAreNamedByTheirPaths) {
  std::string source = R"(import optim, own
      field Leaf { param w: f32 }
      field Unused { param w: f32[unknown] }
      field Tree(given) {
          leaves = [Leaf() for i in 0..2]
          named = (left: Leaf(), again: leaves[0])
      }
      fn hidden() { let leaf = Leaf(); || leaf.w }
      let tree = Tree(Leaf())
      let closure = hidden()
      kernel f() = 0
      train fit() with Adam() for tree.named.left = 0)";
  std::vector<std::string> names{"own.count",
                                 "tree.given.w",
                                 "tree.leaves.0.w",
                                 "tree.leaves.1.w",
                                 "tree.named.left.w",
                                 "closure.0.w",
                                 "tree.named.left.w.moment",
                                 "tree.named.left.w.variance",
                                 "tree.named.left.w.clock.steps"};
  for (frontend::Request request : {callOf(source), stepOf(source)}) {
    request.sources.modules["own"] = {"own.phase", "state count: i32"};
    EXPECT_EQ(Program(request).savedTensors(), names);
  }
}

TEST(Request, ConstantsAreReplaced) {
  frontend::Request request = callOf(R"(import own
      const rate = 0.5
      const decay = if device.gpu { 0.5 } else { 0.1 }
      const twice = 2 * own.size
      kernel f() = [rate / 2, decay / 4, twice, f32(device.gpu)])");
  request.sources.modules["own"] = {"own.phase", "const size = 1"};
  request.constants = {{"rate", "1"},
                       {"decay", "1"},
                       {"own.size", "1 << 4"},
                       {"posed_feed.views", "3"}};
  request.gpuDefaults = true;
  Program program(request);
  program.run("f", 1);
  EXPECT_EQ(program["f.result"], Numbers({0.5, 0.25, 32, 1}));

  request.constants = {{"rat", "1"}, {"twice", "1 +"}};
  EXPECT_ERROR(request,
               "no const 'rat'; did you mean 'rate'? [unknown-constant]");
  EXPECT_ERROR(request, "-D twice:1:4: error: expected an expression");
}

TEST(Request, AFeedBindsArgumentsByName) {
  frontend::Request request =
      callOf("kernel f(frame: i32, extra: f32 = 2) = frame + extra");
  request.entries[0].feed = "posed_feed.draw";
  Program program(request);
  program.run("f", 2);
  EXPECT_EQ(program["f.result"], Numbers({2, 2}));

  request.sources.main.text = "kernel f(uv: vec2) = uv";
  EXPECT_ERROR(
      request,
      "test.phase:1:10: error: the data has no 'uv'; it offers 'ray', ");
  EXPECT_ERROR(request, "[missing-data]");
}

TEST(Request, ACalledTrainBlockGivesItsLossAndUpdatesNothing) {
  Program program(
      callOf("import optim\nparam w: f32 = 3\n"
             "train f(x: f32) with Adam() = (loss: w * x, error: 0)"));
  program["f.x"] = {1, 2};
  program["w.gradient"] = {1};
  program.run("f", 2);
  EXPECT_EQ(program["f.loss"], Numbers({3, 6}));
  EXPECT_EQ(program["w"], Numbers({3}));
}

TEST(Request, EntriesAreChecked) {
  EXPECT_ERROR(callOf("kernel render() = 0"),
               "no kernel 'f'; the file has 'render' [unknown-entry]");
  EXPECT_ERROR(stepOf("train fit() = 0"),
               "add 'with Adam()' [missing-optimizer]");
  EXPECT_ERROR(stepOf("import optim\ntrain fit(x) with Adam() = x"),
               "comes from the host, so it needs a type");
}

TEST(Request, Signatures) {
  auto signatures = frontend::listSignatures(
      {{"a.phase",
        "fn g(a) = a\nkernel f(x: f32, y: f32) = x\ntrain fit() = 0"}});
  ASSERT_TRUE(bool(signatures));
  ASSERT_EQ(signatures->size(), 2u);
  EXPECT_EQ((*signatures)[0].arguments, std::vector<std::string>({"x", "y"}));
  EXPECT_TRUE((*signatures)[1].trains);
}

TEST(Request, CaretsAllowForTabsAndWideCharacters) {
  EXPECT_EQ(errorsOf(callOf("\xef\xbb\xbf// \xcf\x86\r\nkernel f() {\r\n"
                            "\t\"\xcf\x86\" == oops\r\n}\r\n")),
            "test.phase:3:10: error: unknown name 'oops' [unknown-name]\n"
            "\t\"\xcf\x86\" == oops\n"
            "\t       ^");
}

TEST(Request, LaterErrorsAreRenderedAtTheUsersLine) {
  frontend::Request request = callOf("kernel f(x: f32) = square(x)");
  mlir::MLIRContext context;
  auto module = frontend::lower(request, context);
  ASSERT_TRUE(bool(module));
  std::string text;
  (*module)->walk([&](mlir::Operation *op) {
    if (op->getName().getStringRef() == "arith.mulf")
      text = frontend::render(request.sources, op->getLoc(), "no");
  });
  EXPECT_TRUE(text.starts_with("test.phase:1:20: error: no\n")) << text;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "fn square(x) = x * x", text);
}

TEST(Request, DeepNestingIsAnError) {
  for (const char *unit : {"(", "[", "-", "not ", "1 + ", "|x| ", "if true {",
                           "f(", "if true { 1 } else "}) {
    std::string source = "const a = ";
    for (int i = 0; i < 20000; ++i)
      source += unit;
    EXPECT_ERROR(callOf(source + "1"), "[too-deep]") << unit;
  }
}

/// Whatever the text, the result is diagnostics or valid IR.
TEST(Request, DamagedProgramsDoNotCrash) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::StringRef(R"(
      param w : f32 [ 2 , 2 ] = normal ( ) ; state n : i32 [ 2 ] ;
      update for i in 0 .. 2 when step > 0 { n [ i ] += i ; }
      ; fn g ( x , k = 2 ) limit 4 { var t = x ; while t < 9 limit 8 { t += k ;
      if t > 1 { yield ( t , k ) ; } ; } ; } ;
      kernel f ( x : f32 ) { var v = vec2 ( x ) ; for ( t , k ) in g ( x ) { v = w @ v * t ;
      if v . x > k { break ; } ; if t < 0 { return v ; } ; } ;
      return [ sum ( v * i for i in 0 .. 3 ) , v ] [ n [ 0 ] ] ; })")
      .split(words, ' ', -1, false);
  ASSERT_EQ(errorsOf(callOf(llvm::join(words, " "))), "");
  std::mt19937 random(1);
  auto isWord = [](llvm::StringRef word) { return llvm::isAlnum(word[0]); };
  for (int round = 0; round < 100;) {
    auto damaged = words;
    llvm::StringRef &place = damaged[random() % words.size()];
    llvm::StringRef other = words[random() % words.size()];
    if (isWord(place) != isWord(other))
      continue;
    place = other;
    errorsOf(callOf(llvm::join(damaged, " ")));
    ++round;
  }
}
