// Training on named arrays, which have a row for each item.

#include "Rows.h"

#include "NonFinite.h"
#include "phasec/Pipeline/Outline.h"
#include "phasec/Scene/NamedArrays.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

using namespace phasec::runtime;

namespace phasec::train {

/// The rows that a thread converts at a time take about so many bytes.
constexpr uint64_t pieceBytes = 1 << 20;
/// The host holds one window beside the arrays. A larger one would be no
/// faster.
constexpr uint64_t mostWindowBytes = 1 << 28;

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

static bool isTaken(const std::string &name, const frontend::Signature &block) {
  return std::ranges::any_of(block.arguments, [&](const std::string &argument) {
    return belongsTo(name, argument);
  });
}

static size_t bytesInRow(const Array &array) {
  return array.bytes.size() / array.shape[0];
}

static size_t numbersInRow(const Array &array) {
  return bytesInRow(array) / sizeOf(array.type);
}

/// A flat copy of some rows, in another type.
static Result<Array> copyRows(const Array &array, std::span<const int64_t> rows,
                              DataType type) {
  size_t size = bytesInRow(array);
  Array copy = {array.type,
                {int64_t(rows.size() * numbersInRow(array))},
                std::vector<std::byte>(rows.size() * size)};
  for (size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&array.bytes[rows[i] * size], size, &copy.bytes[i * size]);
  return type == array.type ? std::move(copy) : convert(copy, type);
}

/// Calls `work` on all cores, with pieces of `rows` and where they start.
static Status forEachPiece(
    const Array &array, std::span<const int64_t> rows,
    const std::function<Status(std::span<const int64_t>, size_t)> &work) {
  size_t most = 1 + pieceBytes / bytesInRow(array);
  return scene::parallelFor((rows.size() + most - 1) / most, [&](size_t i) {
    return work(rows.subspan(i * most, std::min(most, rows.size() - i * most)),
                i * most);
  });
}

static Result<Array> gatherRows(const Array &array,
                                std::span<const int64_t> rows, DataType type) {
  size_t size = numbersInRow(array) * sizeOf(type);
  Array all = {type,
               {int64_t(rows.size() * numbersInRow(array))},
               std::vector<std::byte>(rows.size() * size)};
  PHASEC_TRY(forEachPiece(array, rows, [&](auto some, size_t first) {
    Result<Array> piece = copyRows(array, some, type);
    if (piece.ok())
      std::ranges::copy(piece->bytes, &all.bytes[first * size]);
    return piece.status();
  }));
  return all;
}

/// For each of these rows, zero or a number of it that is not finite as `type`.
/// It fails if that type cannot hold a number.
static Result<std::vector<float>>
findFaults(const Array &array, std::span<const int64_t> rows, DataType type) {
  std::vector<float> faults(rows.size());
  size_t count = numbersInRow(array);
  PHASEC_TRY(forEachPiece(array, rows, [&](auto some, size_t first) {
    Result<Array> piece = copyRows(array, some, type);
    for (size_t i = 0; !piece.ok(); ++i)
      if (Result<Array> row = copyRows(array, some.subspan(i, 1), type);
          !row.ok())
        return error("in row ", some[i], ", ", row.message());
    if (type != DataType::F32)
      piece = convert(*piece, DataType::F32);
    std::span<const float> values = piece->as<float>();
    for (size_t i = 0; i < values.size(); ++i)
      if (!std::isfinite(values[i]))
        faults[first + i / count] = values[i];
    return Status();
  }));
  return faults;
}

Status Rows::chooseRows(const frontend::Signature &block, NonFinite choice,
                        const Client &client) {
  Result<int64_t> count = countRows(*arrays, block);
  PHASEC_TRY(count.status());
  if (*count > INT32_MAX)
    return error("it has ", *count, " rows, and may have at most 2^31 - 1");
  client.note("data: ", counted(*count, "row"));
  order.resize(*count);
  std::iota(order.begin(), order.end(), 0);
  for (const auto &[name, array] : *arrays) {
    if (choice == NonFinite::Keep || !isTaken(name, block))
      continue;
    Result<std::vector<float>> faults = findFaults(array, order, DataType::F32);
    PHASEC_TRY(faults.status());
    size_t kept = 0;
    for (size_t i = 0; i < order.size(); ++i)
      if ((*faults)[i] == 0)
        order[kept++] = order[i];
      else if (choice == NonFinite::Refuse)
        return refuseNonFinite(name, (*faults)[i],
                               "in row " + std::to_string(order[i]), client);
    if (!kept)
      return error("no row is left, since '", name, "' holds NaN or infinity");
    if (kept < order.size())
      client.note("data: leaving out ", counted(order.size() - kept, "row"),
                  " where '", name, "' is NaN or infinite");
    order.resize(kept);
  }
  return {};
}

/// The most rows in a step.
static Result<int64_t> chooseItems(const Data &data, const Budget &budget,
                                   const Model &model, const std::string &block,
                                   int64_t rows) {
  int64_t most = std::max(
      data.items.value_or(model.program.gpuDefaults ? 1 << 18 : 1 << 14), 1);
  if (data.items || rows <= most)
    return most;
  frontend::Request request = model.program;
  int64_t sets = (rows + most - 1) / most;
  request.entries = {
      {block, frontend::Entry::Kind::Step, "", (rows + sets - 1) / sets}};
  Result<bool> areRays = toResult(pipeline::hasUnevenMicroBatches(request));
  PHASEC_TRY(areRays.status());
  if (!*areRays)
    return most;

  // As many rays as other steps have points would leave time for few steps.
  constexpr int64_t usualSamplesInRay = 32;
  int64_t rays = most / usualSamplesInRay;
  // A short run still reaches every row, unless it must match a longer one.
  if (int64_t steps = budget.steps.value_or(0);
      steps && !model.program.numerics.deterministic)
    rays = std::clamp((rows + steps - 1) / steps, rays, most);
  return rays;
}

/// The arguments' types are not known yet, and none is wider than f32.
Status Rows::chooseWindow(const frontend::Signature &block, const Data &data,
                          const Session &session) {
  uint64_t setBytes = 0, widest = 1;
  for (const auto &[name, array] : *arrays)
    if (isTaken(name, block)) {
      setBytes += items * numbersInRow(array) * sizeof(float);
      widest = std::max<uint64_t>(widest, items * numbersInRow(array));
    }
  uint64_t room =
      data.deviceBytes.value_or(session.device().availableBytes() / 2);
  held = std::min({uint64_t(sets), room / setBytes, INT32_MAX / widest});
  if (!held)
    return error("the ", items, " rows of a step take ", formatBytes(setBytes),
                 ", which is more than the device may hold; lower ",
                 session.client().spell("items"));
  if (held == sets)
    return {};
  held = std::clamp<int64_t>(mostWindowBytes / setBytes, 1, held);
  session.client().note("data: the device holds ", held * items,
                        " rows at a time");
  return {};
}

Status Rows::findColumns(const Plan &plan, const std::string &block,
                         NonFinite choice, const Client &client) {
  for (const Buffer &buffer : plan.buffers) {
    if (buffer.role != Role::Extern || !buffer.name.starts_with(block + "."))
      continue;
    std::string name = buffer.name.substr(block.size() + 1);
    if (!arrays->contains(name))
      return lacks(name, *arrays);
    const Array &array = arrays->at(name);
    DataType type = dataType(buffer.type);
    std::vector<int64_t> shape(buffer.shape.begin() + 1, buffer.shape.end());
    shape[0] = array.shape[0];
    if (array.shape != shape)
      return error("'", name, "' is ", describe(array.type, array.shape),
                   ", but must be ", describe(type, shape));
    columns.push_back({&array, buffer});
    if (type == DataType::F32 || type == array.type)
      continue;
    Result<std::vector<float>> faults = findFaults(array, order, type);
    if (!faults.ok())
      return error("'", name, "': ", faults.message());
    for (size_t i = 0; i < order.size() && choice != NonFinite::Keep; ++i)
      if ((*faults)[i] != 0)
        return error("'", name, "': row ", order[i], " has a number that ",
                     nameOf(type), " cannot hold");
  }
  return {};
}

/// In pieces, so that the host never holds the rows twice.
Status Rows::sendAll(Instance &instance) const {
  for (const auto &[array, buffer] : columns) {
    DataType type = dataType(buffer.type);
    size_t size = numbersInRow(*array) * sizeOf(type),
           most = 1 + scene::threadCount() * 4 * pieceBytes / size;
    std::byte *start =
        instance.regionOf(*instance.findTensor(buffer.name)).address;
    for (size_t first = 0; first < order.size(); first += most) {
      auto some =
          std::span(order).subspan(first, std::min(most, order.size() - first));
      Result<Array> piece = gatherRows(*array, some, type);
      PHASEC_TRY(piece.status());
      PHASEC_TRY(instance.device().upload(
          {start + first * size, piece->bytes.size()}, piece->bytes.data()));
    }
  }
  return {};
}

/// As `_scrambled` in the library's `training`.
static uint32_t scrambled(uint32_t value, uint32_t key) {
  uint32_t a = (value + key * 0x3c6ef372 + 1) * 0x7feb352d;
  uint32_t b = (a ^ a >> 15) * 0x2c1b3c6d;
  return b ^ b >> 14;
}

/// As `_shuffled` there.
static uint32_t shuffled(uint32_t set, uint32_t place, uint32_t epoch,
                         uint32_t sets, uint32_t size, uint32_t rows) {
  for (uint32_t key : {5 * epoch, 5 * epoch + 2}) {
    set = (set + scrambled(place, key) % sets) % sets;
    place = (place + scrambled(set, key + 1) % size) % size;
  }
  uint32_t slot = set * size + place;
  return slot < rows ? slot : scrambled(slot, 5 * epoch + 4) % rows;
}

Rows::Window Rows::gatherWindow(int64_t number) const {
  std::vector<int64_t> rows(held * items);
  PHASEC_TRY(scene::parallelFor(held, [&](size_t i) {
    int64_t step = number * held + i;
    for (int64_t item = 0; item < items; ++item)
      rows[i * items + item] = order[shuffled(step % sets, item, step / sets,
                                              sets, items, order.size())];
    return Status();
  }));
  std::vector<Array> window;
  for (const auto &[array, buffer] : columns) {
    Result<Array> gathered = gatherRows(*array, rows, dataType(buffer.type));
    PHASEC_TRY(gathered.status());
    window.push_back(std::move(*gathered));
  }
  return window;
}

Status Rows::refresh(Instance &instance, int64_t step) {
  int64_t number = step / held;
  if (held == sets || number == sent)
    return {};
  {
    Window window = next.valid() ? next.get() : gatherWindow(number);
    PHASEC_TRY(window.status());
    // An edit in the viewer may have taken an argument away.
    for (size_t i = 0; i < columns.size(); ++i)
      if (const std::string &name = columns[i].buffer.name;
          instance.findTensor(name))
        PHASEC_TRY(instance.write(name, (*window)[i].bytes));
  }
  sent = number;
  next = std::async(std::launch::async, &Rows::gatherWindow, this, number + 1);
  return {};
}

Status Rows::start(Session &session, Model &model,
                   const frontend::Signature &block, const Data &data,
                   const Budget &budget) {
  auto ofData = [&](const Status &status) {
    return status.ok() ? status : error(data.path, ": ", status.message());
  };
  arrays = data.rows;
  if (!arrays) {
    Result<Arrays> read =
        scene::readNamedArrays(data.path, [&](const std::string &name) {
          return isTaken(name, block);
        });
    PHASEC_TRY(read.status());
    arrays = std::make_shared<Arrays>(std::move(*read));
  }
  PHASEC_TRY(ofData(chooseRows(block, data.nonFinite, session.client())));
  int64_t rows = std::ssize(order);
  Result<int64_t> most = chooseItems(data, budget, model, block.name, rows);
  PHASEC_TRY(most.status());
  // Sets of equal size leave few slots to spare.
  sets = (rows + *most - 1) / *most;
  items = (rows + sets - 1) / sets;
  PHASEC_TRY(ofData(chooseWindow(block, data, session)));

  Session::Feeding feeding;
  if (held == sets && sets > 1)
    feeding.constants["training._rows"] = std::to_string(rows);
  PHASEC_TRY(session.start(
      model, {block.name, frontend::Entry::Kind::Step, "", items, held},
      feeding));
  PHASEC_TRY(ofData(findColumns(session.instance().plan(), block.name,
                                data.nonFinite, session.client())));
  std::ranges::shuffle(order, std::mt19937_64(session.context().itemSeed()));
  if (held < sets)
    return {};
  PHASEC_TRY(sendAll(session.instance()));
  columns.clear();
  arrays.reset();
  order = std::vector<int64_t>();
  return {};
}

} // namespace phasec::train
