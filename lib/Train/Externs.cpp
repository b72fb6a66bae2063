// Giving a program's externs their values.

#include "phasec/Train/Externs.h"

#include "phasec/Abi/Names.h"
#include "phasec/Runtime/Externs.h"
#include "phasec/Scene/NamedArrays.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::train {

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
    programs.push_back(instance.findProgram(abi::initProgram));
  std::string feed = entry.feed.substr(0, entry.feed.find('.')) + ".";
  std::set<std::string> needed;
  for (const Program *program : programs)
    for (const Buffer *buffer : externsReadBy(instance.plan(), *program))
      if (!buffer->name.starts_with(feed) &&
          !buffer->name.starts_with(entry.name + "."))
        needed.insert(buffer->name);
  return needed;
}

Status supplyExterns(Instance &instance, const Externs &externs,
                     const frontend::Request &request, bool initialises,
                     const Client &client) {
  const frontend::Entry &entry = request.entries.front();
  std::set<std::string> needed = neededExterns(instance, entry, initialises);
  const Program &program = *instance.findProgram(entry.name);
  for (const auto &[name, source] : externs.given) {
    const Buffer *buffer = instance.findTensor(name);
    bool isArgument =
        std::ranges::any_of(program.arguments, [&](uint32_t index) {
          return instance.plan().buffers[index].name == name;
        });
    if (!buffer || buffer->role != Role::Extern || isArgument) {
      if (externs.isShared)
        continue;
      return error(client.spell("extern"), " gives '", name,
                   "', but the program has no such extern");
    }
    Result<Array> array = source.read();
    PHASEC_TRY(array.status());
    PHASEC_TRY(writeExtern(instance, name, *array, source.origin));
    needed.erase(name);
  }

  bool hasArrays = !needed.empty() && !externs.data.empty() &&
                   scene::holdsNamedArrays(externs.data);
  if (hasArrays) {
    Result<Arrays> arrays =
        scene::readNamedArrays(externs.data, [&](const std::string &name) {
          return needed.contains(name);
        });
    PHASEC_TRY(arrays.status());
    for (const auto &[name, array] : *arrays)
      if (needed.erase(name))
        PHASEC_TRY(writeExtern(instance, name, array, externs.data));
  }
  if (needed.empty())
    return {};
  const std::string &name = *needed.begin();
  // Such a model has always drawn its pictures with zeros.
  if (request.edition == 1 && entry.kind == frontend::Entry::Kind::Call &&
      !externs.isShared) {
    for (const std::string &each : needed)
      client.warn("the extern '", each, "' is zero; ", client.spell("extern"),
                  " gives it values");
    return {};
  }
  return error(
      "'", entry.name, "' needs '", name,
      "', an extern that nothing supplies: ",
      hasArrays ? "add an array of that name to " + externs.data + ", or " : "",
      externs.remedy ? externs.remedy(name) : "give it values");
}

} // namespace phasec::train
