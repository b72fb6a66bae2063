// Training on named arrays, which have a row for each item.

#include "Rows.h"

#include "phasec/Pipeline/Outline.h"
#include "phasec/Scene/NamedArrays.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using namespace phasec::runtime;

namespace phasec::train {

/// An array's name is an argument's, or that and a member's.
static bool belongsTo(const std::string &name, const std::string &argument) {
  return name == argument || name.starts_with(argument + ".");
}

static Status lacks(const std::string &name, const Arrays &arrays) {
  std::vector<std::string> names;
  for (const auto &entry : arrays)
    names.push_back(entry.first);
  return error("there is no array '", name, "'; there is ", listed(names));
}

static Result<int64_t> countRows(const Arrays &arrays,
                                 const frontend::Signature &block) {
  int64_t rows = 0;
  std::string first;
  for (const std::string &argument : block.arguments) {
    bool found = false;
    for (const auto &[name, array] : arrays) {
      if (!belongsTo(name, argument))
        continue;
      if (array.shape.empty() || array.bytes.empty())
        return error("'", name, "' has no rows");
      if (rows && array.shape[0] != rows)
        return error("'", name, "' has ", counted(array.shape[0], "row"),
                     ", but '", first, "' has ", rows);
      rows = array.shape[0];
      first = name;
      found = true;
    }
    if (!found)
      return lacks(argument, arrays);
  }
  return rows;
}

/// It is no error, since a program may take NaN to mean that a value is absent.
static void warnOfNonFinite(const std::string &name, const Array &given,
                            const Client &client) {
  Result<Array> array = convert(given, DataType::F32);
  if (!array.ok())
    return;
  std::span<const float> values = array->as<float>();
  auto found = std::ranges::find_if_not(
      values, [](float x) { return std::isfinite(x); });
  if (found != values.end())
    client.warn(
        "'", name, "' holds ", *found, " in row ",
        (found - values.begin()) / (values.size() / given.shape[0]),
        "; a step whose gradient is not finite is skipped, with all its rows");
}

/// The buffer is `[sets, items, row...]`. The order repeats to fill it.
static Status store(Session &session, const Buffer &buffer,
                    const std::string &name, const Arrays &arrays,
                    std::span<const int64_t> order) {
  auto given = arrays.find(name);
  if (given == arrays.end())
    return lacks(name, arrays);
  DataType type = dataType(buffer.type);
  std::vector<int64_t> shape(buffer.shape.begin() + 1, buffer.shape.end());
  shape[0] = order.size();
  if (given->second.shape != shape)
    return error("'", name, "' is ",
                 describe(given->second.type, given->second.shape),
                 ", but must be ", describe(type, shape));
  Result<Array> array = convert(given->second, type);
  if (!array.ok())
    return error("'", name, "': ", array.message());

  warnOfNonFinite(name, given->second, session.client());

  size_t size = array->bytes.size() / order.size();
  std::vector<std::byte> rows(buffer.bytes);
  for (size_t i = 0; i < rows.size() / size; ++i)
    std::copy_n(&array->bytes[order[i % order.size()] * size], size,
                &rows[i * size]);
  return session.instance().write(buffer.name, rows);
}

/// Sets of equal size leave few rows to repeat.
static frontend::Entry cutIntoSets(const std::string &block, int64_t rows,
                                   int64_t most) {
  frontend::Entry entry = {block, frontend::Entry::Kind::Step};
  entry.sets = (rows + most - 1) / most;
  entry.items = (rows + entry.sets - 1) / entry.sets;
  return entry;
}

static Result<frontend::Entry>
chooseSets(const Data &data, const Budget &budget, const Model &model,
           const std::string &block, int64_t rows) {
  int64_t most = std::max(
      data.items.value_or(model.program.gpuDefaults ? 1 << 18 : 1 << 14), 1);
  frontend::Request request = model.program;
  request.entries = {cutIntoSets(block, rows, most)};
  if (data.items || rows <= most)
    return request.entries[0];
  Result<bool> areRays = toResult(pipeline::hasUnevenMicroBatches(request));
  PHASEC_TRY(areRays.status());
  if (!*areRays)
    return request.entries[0];

  // As many rays as other steps have points would leave time for few steps.
  constexpr int64_t usualSamplesInRay = 32;
  int64_t rays = most / usualSamplesInRay;
  // A short run still reaches every row, unless it must match a longer one.
  if (int64_t steps = budget.steps.value_or(0);
      steps && !model.program.numerics.deterministic)
    rays = std::clamp((rows + steps - 1) / steps, rays, most);
  return cutIntoSets(block, rows, rays);
}

Status startOnRows(Session &session, Model &model,
                   const frontend::Signature &block, const Data &data,
                   const Budget &budget) {
  Result<Arrays> read =
      data.rows
          ? Arrays()
          : scene::readNamedArrays(data.path, [&](const std::string &name) {
              return std::ranges::any_of(block.arguments,
                                         [&](const std::string &argument) {
                                           return belongsTo(name, argument);
                                         });
            });
  PHASEC_TRY(read.status());
  const Arrays &arrays = data.rows ? *data.rows : *read;
  Result<int64_t> rows = countRows(arrays, block);
  if (!rows.ok())
    return error(data.path, ": ", rows.message());
  session.client().note("data: ", counted(*rows, "row"));

  Result<frontend::Entry> entry =
      chooseSets(data, budget, model, block.name, *rows);
  PHASEC_TRY(entry.status());
  PHASEC_TRY(session.start(model, *entry));

  std::vector<int64_t> order(*rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64(session.context().itemSeed()));
  for (const Buffer &buffer : session.instance().plan().buffers) {
    if (buffer.role != Role::Extern ||
        !buffer.name.starts_with(block.name + "."))
      continue;
    Status status =
        store(session, buffer, buffer.name.substr(block.name.size() + 1),
              arrays, order);
    if (!status.ok())
      return error(data.path, ": ", status.message());
  }
  return {};
}

} // namespace phasec::train
