// The arguments and results of a call.

#include "HostLimits.h"
#include "phasec/Runtime/Instance.h"

#include <algorithm>

namespace phasec::runtime {
namespace {

std::vector<int64_t> shapeOfRows(const Buffer &buffer, int64_t items) {
  std::vector<int64_t> shape = buffer.shape;
  shape.insert(shape.begin(), items);
  return shape;
}

Status checkSize(std::string_view label, Region region, uint64_t bytes) {
  if (bytes == region.bytes)
    return {};
  return error("the rows of '", label, "' are ", region.bytes, " bytes, not ",
               bytes);
}

Status writeArgument(Call &call, const Buffer &buffer, const Array &array) {
  DataType type = dataType(buffer.type);
  std::vector<int64_t> shape = shapeOfRows(buffer, call.items());
  if (array.shape != shape)
    return error("argument '", buffer.name, "' must be ", describe(type, shape),
                 ", not ", describe(array.type, array.shape));
  if (array.type == type)
    return call.write(buffer.name, array.bytes);
  PHASEC_TRY(checkHostMemory(buffer.bytes * call.items(), buffer.name));
  Result<Array> converted = convert(array, type);
  if (!converted.ok())
    return error("argument '", buffer.name, "': ", converted.message());
  return call.write(buffer.name, converted->bytes);
}

} // namespace

Result<const Call::Rows *> Call::find(Role role, std::string_view label) const {
  for (const Rows &candidate : rows)
    if (candidate.buffer.role == role && candidate.buffer.name == label)
      return &candidate;
  return error("'", program->name, "' has no ",
               role == Role::Argument ? "argument '" : "result '", label, "'");
}

Status Call::write(std::string_view label, std::span<const std::byte> bytes) {
  Result<const Rows *> found = find(Role::Argument, label);
  PHASEC_TRY(found.status());
  Region region = (*found)->memory.region();
  PHASEC_TRY(checkSize(label, region, bytes.size()));
  return device->upload(region, bytes.data());
}

Status Call::read(std::string_view label, std::span<std::byte> bytes) const {
  Result<const Rows *> found = find(Role::Result, label);
  PHASEC_TRY(found.status());
  Region region = (*found)->memory.region();
  PHASEC_TRY(checkSize(label, region, bytes.size()));
  return device->download(bytes.data(), region);
}

Result<Array> Call::read(std::string_view label) const {
  Result<const Rows *> found = find(Role::Result, label);
  PHASEC_TRY(found.status());
  const Buffer &buffer = (*found)->buffer;
  PHASEC_TRY(checkHostMemory(buffer.bytes * count, label));
  Array array{dataType(buffer.type), shapeOfRows(buffer, count),
              std::vector<std::byte>(buffer.bytes * count)};
  PHASEC_TRY(read(label, array.bytes));
  return array;
}

Result<Call> Instance::prepare(std::string_view name, int64_t items) {
  const Program *program = findProgram(name);
  if (!program || !program->call)
    return error("there is no program '", name, "' that takes items");
  if (items < 0 || items > maxCallItems)
    return error("a call takes from 0 to ", maxCallItems, " items, not ",
                 items);

  Call call;
  call.device = owner;
  call.program = program;
  call.count = items;
  for (const auto *indices : {&program->arguments, &program->results}) {
    for (uint32_t index : *indices) {
      const Buffer &buffer = layout.buffers[index];
      uint64_t bytes = 0;
      if (__builtin_mul_overflow(buffer.bytes, items, &bytes))
        bytes = UINT64_MAX;
      Result<Memory> rows = owner->allocate(bytes);
      if (!rows.ok())
        return error(rows.status(), ", for ", items, " rows of '", buffer.name,
                     "'");
      call.rows.push_back({index, buffer, std::move(*rows)});
    }
  }
  return call;
}

Result<Arrays> Instance::call(std::string_view name, int64_t items,
                              const Arrays &arguments) {
  Result<Call> call = prepare(name, items);
  PHASEC_TRY(call.status());
  for (const auto &[label, array] : arguments) {
    Result<const Call::Rows *> rows = call->find(Role::Argument, label);
    PHASEC_TRY(rows.status());
    PHASEC_TRY(writeArgument(*call, (*rows)->buffer, array));
  }
  for (uint32_t index : call->program->arguments)
    if (!arguments.contains(layout.buffers[index].name))
      return error("'", name, "' needs the argument '",
                   layout.buffers[index].name, "'");
  PHASEC_TRY(run(*call));

  Arrays results;
  for (uint32_t index : call->program->results) {
    const std::string &label = layout.buffers[index].name;
    Result<Array> array = call->read(label);
    PHASEC_TRY(array.status());
    results.emplace(label, std::move(*array));
  }
  return results;
}

} // namespace phasec::runtime
