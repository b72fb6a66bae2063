// Programs before they run: files, requests, plans and the interpreter. Python
// holds a program as the metadata of its model file.

#include "Bindings.h"
#include "Subject.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Pipeline/Outline.h"
#include "phasec/Train/Model.h"

#include <nanobind/stl/set.h>

#include <array>

using namespace phasec;
using namespace phasec::python;
using frontend::HostTraining;
using frontend::Request;

using Metadata = std::map<std::string, std::string>;

static Metadata describeSources(frontend::Sources sources) {
  return train::toFile(
             {.program = {std::move(sources)}, .tensors = runtime::Arrays()})
      .metadata;
}

static Request requestFor(Metadata metadata) {
  return take(train::fromFile({{}, std::move(metadata)}, "the program"))
      .program;
}

static std::vector<std::string> matchStored(const train::Model &stored,
                                            const runtime::Plan &plan) {
  auto matches = model::matchTensors(plan, model::viewOf(*stored.tensors),
                                     mayLack(stored));
  if (!matches.ok())
    throw Failure(stored.path + ": " + matches.message());
  std::vector<std::string> names;
  for (auto [buffer, bytes] : *matches)
    names.push_back(buffer->name);
  return names;
}

/// Copies a dense array of the host.
static runtime::Array copyView(const ArrayView &view) {
  using enum runtime::DataType;
  std::string dtype = dtypeOf(view.array.dtype());
  const auto *bytes = static_cast<const std::byte *>(view.array.data());
  const int64_t *shape = view.array.shape_ptr();
  for (runtime::DataType type : {F16, F32, F64, I32, I64, U8, U32, Bool})
    if (dtypeOf(type) == dtype)
      return {type,
              {shape, shape + view.array.ndim()},
              {bytes, bytes + view.array.nbytes()}};
  throw nb::type_error(("there are no arrays of " + dtype).c_str());
}

static void bindFiles(nb::module_ &module) {
  using runtime::Array;
  nb::class_<Array>(module, "Array")
      .def(nb::new_(&copyView), "view"_a)
      .def_prop_ro("dtype", [](const Array &a) { return dtypeOf(a.type); })
      .def_ro("shape", &Array::shape)
      .def("to_bytes", [](const Array &array) {
        return nb::bytearray(array.bytes.data(), array.bytes.size());
      });

  module.def(
      "wrap_source",
      [](std::string name, std::string text) {
        return describeSources({{std::move(name), std::move(text)}});
      },
      "name"_a, "text"_a);
  module.def(
      "read_source",
      [](const std::string &path) {
        return describeSources(take(frontend::loadSources(path)));
      },
      "path"_a, WithoutGil());
  module.def(
      "describes_program",
      [](const std::string &key) { return model::describesProgram(key); },
      "key"_a);
  nb::class_<Listener>(module, "Listener")
      .def(nb::init<>())
      .def("stop", &Listener::stop)
      .def("take_messages", &Listener::takeMessages);
  nb::class_<train::Model>(module, "Stored")
      .def_prop_ro("metadata", train::metadataOf)
      .def("match", matchStored, "plan"_a, WithoutGil(),
           "Checks its tensors, and names those that the plan takes.")
      .def(
          "take",
          [](train::Model &stored, const std::string &name) {
            auto found = stored.tensors->extract(name);
            if (!found)
              throw Failure(stored.path + ": the model lacks the tensor '" +
                            name + "'");
            return std::move(found.mapped());
          },
          "name"_a);
  module.def(
      "open_model",
      [](const std::string &path, const Listener &listener) {
        train::Model stored = take(train::openModel(path, listener.client()));
        if (!stored.tensors)
          throw Failure(path +
                        " is source and not a model; use phasec.compile");
        return stored;
      },
      "path"_a, "listener"_a, WithoutGil());
}

static void bindRequest(nb::module_ &module) {
  using Names = std::pair<std::vector<std::string>, std::vector<std::string>>;
  nb::class_<Request>(module, "Request")
      .def(nb::new_(&requestFor), "metadata"_a)
      .def(
          "list_entries",
          [](const Request &request) {
            std::vector<std::pair<std::string, bool>> entries;
            for (auto &each : take(frontend::listSignatures(request.sources)))
              entries.emplace_back(each.name, each.trains);
            return entries;
          },
          "Each kernel and train block, and whether it trains.")
      .def(
          "add_entry",
          [](Request &request, std::string name, bool steps) {
            using enum frontend::Entry::Kind;
            request.entries.push_back({std::move(name), steps ? Step : Call});
          },
          "name"_a, "steps"_a)
      .def(
          "set_host",
          [](Request &request, bool training, bool updates, const Names &wanted,
             const std::vector<Names> &moving) {
            request.host =
                HostTraining{training, updates, {wanted.first, wanted.second}};
            for (const auto &[arguments, tensors] : moving)
              request.host->moving.push_back({arguments, tensors});
          },
          "training"_a, "updates"_a, "wanted"_a, "moving"_a)
      .def(
          "outline",
          [](const Request &request) {
            return take(pipeline::outline(request));
          },
          WithoutGil())
      .def(
          "interpret",
          [](const Request &request, int64_t items, pipeline::Values arguments,
             pipeline::Values tensors) {
            return take(pipeline::interpret(
                request, items, std::move(arguments), std::move(tensors)));
          },
          "items"_a, "arguments"_a, "tensors"_a, WithoutGil());
}

static std::set<uint32_t> buffersUsed(const runtime::Plan &plan, size_t program,
                                      bool onlyWritten) {
  std::set<uint32_t> used;
  for (runtime::Step step : plan.programs.at(program).steps)
    if (step.kind == runtime::Step::Kind::Launch)
      for (auto [buffer, access] : plan.kernels[step.index].parameters)
        if (!onlyWritten || access != runtime::Access::Read)
          used.insert(buffer);
  return used;
}

static void bindPlan(nb::module_ &module) {
  using runtime::Buffer;
  using runtime::Plan;
  using runtime::Program;
  static constexpr std::array roles{"param",   "state",    "extern", "derived",
                                    "scratch", "argument", "result"};
  nb::class_<Buffer>(module, "Buffer")
      .def_ro("name", &Buffer::name)
      .def_ro("shape", &Buffer::shape)
      .def_prop_ro("role", [](const Buffer &b) { return roles[int(b.role)]; })
      .def_prop_ro("dtype",
                   [](const Buffer &b) { return dtypeOf(dataType(b.type)); })
      .def_prop_ro("is_kept_by_host", pipeline::isKeptByHost);
  nb::class_<Program>(module, "Program")
      .def_ro("name", &Program::name)
      .def_ro("arguments", &Program::arguments)
      .def_ro("results", &Program::results)
      .def_prop_ro("is_call", [](const Program &p) { return bool(p.call); });
  nb::class_<Plan>(module, "Plan")
      .def_ro("buffers", &Plan::buffers)
      .def_ro("programs", &Plan::programs)
      .def("buffers_used", buffersUsed, "program"_a, "only_written"_a);
  nb::class_<pipeline::Outline>(module, "Outline")
      .def_ro("plan", &pipeline::Outline::plan)
      .def_ro("served", &pipeline::Outline::served)
      .def_ro("influences", &pipeline::Outline::influences);
}

void python::bindPrograms(nb::module_ &module) {
  bindPlan(module);
  bindFiles(module);
  bindRequest(module);
}
