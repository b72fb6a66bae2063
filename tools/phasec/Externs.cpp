// Giving a program's externs their values.

#include "Externs.h"

#include "Console.h"

#include "phasec/Runtime/Externs.h"
#include "phasec/Runtime/Npy.h"
#include "phasec/Scene/NamedArrays.h"

using namespace phasec::runtime;

namespace phasec::tool {

static bool isFloat(DataType type) {
  return type == DataType::F16 || type == DataType::F32 ||
         type == DataType::F64;
}

Result<Array> fitArray(const Array &given, const std::string &origin,
                       const Buffer &buffer) {
  DataType type = dataType(buffer.type);
  std::vector<int64_t> shape = buffer.shape;
  std::string wanted = describe(type, shape);
  if (buffer.role == Role::Argument) {
    wanted = std::string(nameOf(type)) + "[items";
    for (int64_t size : shape)
      wanted += ", " + std::to_string(size);
    wanted += "]";
    shape.insert(shape.begin(), given.shape.empty() ? 0 : given.shape[0]);
  }
  auto mismatch = [&](const std::string &cause) {
    return error(origin, " holds ", describe(given.type, given.shape),
                 ", but '", buffer.name, "' needs ", wanted, cause);
  };
  if (given.shape != shape || (isFloat(given.type) && !isFloat(type)))
    return mismatch("");
  Result<Array> converted = convert(given, type);
  if (!converted.ok())
    return mismatch(": " + converted.message());
  return converted;
}

static Status writeExtern(Instance &instance, const std::string &name,
                          const Array &given, const std::string &origin) {
  Result<Array> array = fitArray(given, origin, *instance.findTensor(name));
  PHASEC_TRY(array.status());
  return instance.write(name, array->bytes);
}

static std::set<std::string> neededExterns(const Instance &instance,
                                           const frontend::Entry &entry,
                                           bool initialises) {
  std::vector<const Program *> programs = {instance.findProgram(entry.name)};
  if (initialises)
    programs.push_back(instance.findProgram(frontend::initProgram));
  std::string feed = entry.feed.substr(0, entry.feed.find('.')) + ".";
  std::set<std::string> needed;
  for (const Program *program : programs)
    for (const Buffer *buffer : externsReadBy(instance.plan(), *program))
      if (!buffer->name.starts_with(feed) &&
          !buffer->name.starts_with(entry.name + "."))
        needed.insert(buffer->name);
  return needed;
}

Status supplyExterns(Instance &instance, const Options &options,
                     const frontend::Entry &entry, bool initialises,
                     int edition) {
  std::set<std::string> needed = neededExterns(instance, entry, initialises);
  const Program &program = *instance.findProgram(entry.name);
  for (const auto &[name, path] : options.externs) {
    const Buffer *buffer = instance.findTensor(name);
    bool isArgument = llvm::any_of(program.arguments, [&](uint32_t index) {
      return instance.plan().buffers[index].name == name;
    });
    if (!buffer || buffer->role != Role::Extern || isArgument) {
      if (options.externsAreOperands)
        continue;
      return error("--extern gives '", name,
                   "', but the program has no such extern");
    }
    Result<Array> array = readNpy(path);
    PHASEC_TRY(array.status());
    PHASEC_TRY(writeExtern(instance, name, *array, path));
    needed.erase(name);
  }

  bool hasArrays = !needed.empty() && !options.data.empty() &&
                   scene::holdsNamedArrays(options.data);
  if (hasArrays) {
    Result<Arrays> arrays =
        scene::readNamedArrays(options.data, [&](const std::string &name) {
          return needed.contains(name);
        });
    PHASEC_TRY(arrays.status());
    for (const auto &[name, array] : *arrays)
      if (needed.erase(name))
        PHASEC_TRY(writeExtern(instance, name, array, options.data));
  }
  if (needed.empty())
    return {};
  const std::string &name = *needed.begin();
  // Such a model has always drawn its pictures with zeros.
  if (edition == 1 && entry.kind == frontend::Entry::Kind::Call &&
      !options.externsAreOperands) {
    for (const std::string &each : needed)
      say("phasec: warning: the extern '", each,
          "' is zero; --extern gives it values");
    return {};
  }
  return error(
      "'", entry.name, "' needs '", name,
      "', an extern that nothing supplies: ",
      hasArrays ? "add an array of that name to " + options.data + ", or " : "",
      options.externsAreOperands ? "give " : "give --extern ", name,
      "=FILE.npy");
}

} // namespace phasec::tool
