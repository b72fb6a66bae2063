// The JIT's use of its cache. This file stands in for Compiler.cpp, so that it
// can count compilations: a request's source is LLVM IR.

#include "phasec/Pipeline/Jit.h"

#include "../Target/Fixture.h"
#include "phasec/Pipeline/Cache.h"
#include "phasec/Pipeline/Compiler.h"

namespace phasec::pipeline {

using namespace runtime;

static int compilations = 0;

llvm::Expected<Compiled> compile(const frontend::Request &request,
                                 const TargetInfo &, const CompileOptions &) {
  ++compilations;
  Compiled compiled;
  compiled.plan = {{makeBuffer("x", Role::State, {}, ElementType::I32)},
                   {{"k", {{0, Access::Write}}, 1}},
                   {{"p", {launchStep(0)}}}};
  llvm::LLVMContext context;
  compiled.bitcode = target::bitcodeOf(
      *target::parse(request.sources.main.text, context), compiled.plan);
  return compiled;
}

namespace {

TEST(Jit, CompilesOnlyOnAMiss) {
  TemporaryDirectory directory;
  auto device = llvm::cantFail(openDevice("cpu"));
  frontend::Request request;
  request.sources.main.text = R"(
    define void @k(ptr %pointers, i32 %worker, i32 %workers) {
      %x = load ptr, ptr %pointers
      store i32 7, ptr %x
      ret void
    })";
  auto countCompilations = [&](const std::string &cache) {
    compilations = 0;
    Instance instance = llvm::cantFail(jit(request, *device, cache));
    EXPECT_OK(instance.run("p"));
    EXPECT_EQ(take(instance.get<int32_t>("x")), 7);
    return compilations;
  };
  EXPECT_EQ(countCompilations(directory / "cache"), 1);
  EXPECT_EQ(countCompilations(directory / "cache"), 0);
  EXPECT_EQ(countCompilations(""), 1);

  Cache cache(directory / "cache");
  std::string key = Cache::key(request, device->info());
  CacheEntry entry = cache.find(key).value();
  entry.binaries[0].image = "not an object";
  cache.insert(key, entry);
  EXPECT_EQ(countCompilations(directory / "cache"), 1);
  EXPECT_EQ(countCompilations(directory / "cache"), 0);
}

TEST(Jit, OpensDevicesByName) {
  EXPECT_EQ(llvm::cantFail(openDevice("cuda-sim"))->info().target.name(),
            "sm_90");
  EXPECT_EQ(toString(openDevice("tpu").takeError()),
            "there is no device 'tpu'; the devices are cuda, vulkan, cpu and "
            "cuda-sim");
}

TEST(Jit, FindsTheCacheDirectory) {
  setenv("HOME", "/home/user", 1);
  setenv("XDG_CACHE_HOME", "/cache", 1);
  EXPECT_EQ(defaultCacheDirectory(), "/cache/phasec");
  setenv("XDG_CACHE_HOME", "", 1);
  EXPECT_EQ(defaultCacheDirectory(), "/home/user/.cache/phasec");
}

} // namespace
} // namespace phasec::pipeline
