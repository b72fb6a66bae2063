// Plans, and an object's bundle of them, as bytes; and the rules they obey.

#include "phasec/Runtime/PlanFormat.h"

#include "phasec/Runtime/Array.h"
#include "phasec/Runtime/Object.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace phasec::runtime {
namespace {

static_assert(std::endian::native == std::endian::little,
              "every stored format is little-endian");

constexpr std::string_view magic = "PHSCPLAN";

/// The format: each record's fields in order, for reading and for writing.
template <typename Archive, typename Record>
void transferFields(Archive &archive, Record &r) {
  using Type = std::remove_const_t<Record>;
  auto fields = [&](auto &...field) { (archive.transfer(field), ...); };
  if constexpr (std::is_same_v<Type, Buffer>)
    fields(r.name, r.role, r.type, r.shape, r.bytes, r.offset);
  else if constexpr (std::is_same_v<Type, Parameter>)
    fields(r.buffer, r.access);
  else if constexpr (std::is_same_v<Type, Kernel>)
    fields(r.symbol, r.parameters, r.maxItems, r.blockItems, r.team, r.threads,
           r.localBytes, r.uneven);
  else if constexpr (std::is_same_v<Type, Step>)
    fields(r.kind, r.index);
  else if constexpr (std::is_same_v<Type, Program>)
    fields(r.name, r.steps, r.arguments, r.results, r.call, r.chunked,
           r.maxItems, r.microBatches, r.chunkItems);
  else if constexpr (std::is_same_v<Type, MicroBatches>)
    fields(r.first, r.count, r.leastItems, r.progress);
  else if constexpr (std::is_same_v<Type, Binary>)
    fields(r.entry, r.image);
  else if constexpr (std::is_same_v<Type, Variant>)
    fields(r.target, r.sm, r.level, r.plan, r.binaries);
  else if constexpr (std::is_same_v<Type, Phrase>)
    fields(r.text, r.type, r.shape);
  else if constexpr (std::is_same_v<Type, Message>)
    fields(r.occasion, r.place, r.excerpt, r.phrases);
  else
    fields(r.buffers, r.kernels, r.programs, r.arenaBytes, r.messages);
}

template <typename T>
concept List = requires(T list) { list.size(); };
template <typename T>
concept Optional = requires(T optional) { optional.has_value(); };

struct Writer {
  template <typename T>
  void transfer(const T &value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char *>(&value), sizeof(T));
    } else if constexpr (Optional<T>) {
      transfer(value.has_value());
      if (value)
        transfer(*value);
    } else if constexpr (List<T>) {
      transfer(static_cast<uint32_t>(value.size()));
      for (const auto &element : value)
        transfer(element);
    } else {
      transferFields(*this, value);
    }
  }

  std::string bytes;
};

struct Reader {
  template <typename T>
  T next() {
    T value{};
    transfer(value);
    return value;
  }

  template <typename T>
  void transfer(T &value) {
    if constexpr (std::is_same_v<T, bool>) {
      value = next<uint8_t>() != 0;
    } else if constexpr (std::is_scalar_v<T>) {
      truncated |= rest.size() < sizeof(T);
      if (truncated)
        return;
      std::memcpy(&value, rest.data(), sizeof(T));
      rest.remove_prefix(sizeof(T));
    } else if constexpr (std::is_same_v<T, std::string>) {
      auto size = next<uint32_t>();
      truncated |= rest.size() < size;
      value = rest.substr(0, size);
      rest.remove_prefix(value.size());
    } else if constexpr (Optional<T>) {
      if (next<bool>())
        value = next<typename T::value_type>();
    } else if constexpr (List<T>) {
      // Growing by the element means that a false length allocates nothing.
      for (auto count = next<uint32_t>(); count && !truncated; --count)
        value.push_back(next<typename T::value_type>());
    } else {
      transferFields(*this, value);
    }
  }

  /// A plan is a build product, so only the current version is read.
  Status readVersion(const char *subject) {
    auto version = next<uint32_t>();
    if (truncated || version == planVersion)
      return {};
    return error(subject, " version ", version, ", but this runtime reads ",
                 planVersion, "; compile it again");
  }

  std::string_view rest;
  bool truncated = false;
};

bool isValid(const Plan &plan, const Buffer &buffer) {
  if (buffer.role > Role::Result || buffer.type > ElementType::Bool)
    return false;
  std::optional<uint64_t> bytes = byteSize(dataType(buffer.type), buffer.shape);
  if (!bytes || *bytes > buffer.bytes)
    return false;
  return buffer.role != Role::Scratch ||
         (buffer.offset <= plan.arenaBytes &&
          buffer.bytes <= plan.arenaBytes - buffer.offset);
}

bool isValid(const Plan &plan, const Kernel &kernel) {
  return kernel.blockItems > 0 && kernel.threads > 0 &&
         kernel.maxItems.value_or(0) >= 0 &&
         std::ranges::all_of(kernel.parameters, [&](Parameter parameter) {
           return parameter.buffer < plan.buffers.size() &&
                  parameter.access <= Access::Accumulate;
         });
}

bool isValid(const Phrase &phrase) {
  return phrase.type <= ElementType::Bool && phrase.shape.size() <= 64 &&
         std::ranges::all_of(phrase.shape, [](int64_t n) { return n > 0; });
}

bool isValid(const Plan &plan, const Program &program) {
  auto allHaveRole = [&](const std::vector<uint32_t> &buffers, Role role) {
    return std::ranges::all_of(buffers, [&](uint32_t index) {
      return (program.call || role == Role::Argument) &&
             index < plan.buffers.size() && plan.buffers[index].role == role;
    });
  };
  auto isBound = [&](uint32_t index) {
    return index < plan.buffers.size() &&
           (plan.buffers[index].role < Role::Argument ||
            std::ranges::count(program.arguments, index) ||
            std::ranges::count(program.results, index));
  };
  auto isValidStep = [&](Step step) {
    if (step.kind == Step::Kind::Clear)
      return isBound(step.index);
    if (step.kind != Step::Kind::Launch || step.index >= plan.kernels.size())
      return false;
    const Kernel &kernel = plan.kernels[step.index];
    return (kernel.maxItems || program.call) &&
           std::ranges::all_of(kernel.parameters, isBound, &Parameter::buffer);
  };
  auto holdsCounts = [&](std::optional<uint32_t> index) {
    return !index || (*index < plan.buffers.size() &&
                      plan.buffers[*index].role < Role::Argument &&
                      plan.buffers[*index].bytes >= 3 * sizeof(int32_t));
  };
  if (!holdsCounts(program.call) || program.maxItems < 0 ||
      program.maxItems > INT32_MAX || program.chunkItems < 0 ||
      program.chunkItems > INT32_MAX)
    return false;
  if (const std::optional<MicroBatches> &microBatches = program.microBatches;
      microBatches && (program.call || microBatches->leastItems < 1 ||
                       microBatches->leastItems > INT32_MAX ||
                       !holdsCounts(microBatches->progress) ||
                       uint64_t(microBatches->first) + microBatches->count >
                           program.steps.size()))
    return false;
  return allHaveRole(program.arguments, Role::Argument) &&
         allHaveRole(program.results, Role::Result) &&
         std::ranges::all_of(program.steps, isValidStep);
}

} // namespace

Status validate(const Plan &plan) {
  for (const Buffer &buffer : plan.buffers)
    if (!isValid(plan, buffer))
      return error("the plan's buffer '", buffer.name, "' is malformed");
  for (const Kernel &kernel : plan.kernels)
    if (!isValid(plan, kernel))
      return error("the plan's kernel '", kernel.symbol, "' is malformed");
  for (const Program &program : plan.programs)
    if (!isValid(plan, program))
      return error("the plan's program '", program.name, "' is malformed");
  for (const Message &message : plan.messages)
    for (const Phrase &phrase : message.phrases)
      if (!isValid(phrase))
        return error("the plan's message at ", message.place, " is malformed");
  return {};
}

std::string serialize(const Plan &plan) {
  Writer writer{std::string(magic)};
  writer.transfer(planVersion);
  writer.transfer(plan);
  return std::move(writer.bytes);
}

Result<Plan> deserializePlan(std::string_view bytes) {
  if (!bytes.starts_with(magic))
    return error("this is not a plan");
  Reader reader{bytes.substr(magic.size())};
  PHASEC_TRY(reader.readVersion("the plan has"));
  auto plan = reader.next<Plan>();
  if (reader.truncated)
    return error("the plan is truncated");
  if (!reader.rest.empty())
    return error("the plan is followed by other data");
  PHASEC_TRY(validate(plan));
  return plan;
}

std::string serialize(const Bundle &bundle) {
  Writer writer;
  writer.transfer(planVersion);
  writer.transfer(bundle.variants);
  return std::move(writer.bytes);
}

Result<Bundle> deserializeBundle(std::string_view bytes) {
  Reader reader{bytes};
  PHASEC_TRY(reader.readVersion("its plans have"));
  Bundle bundle{reader.next<std::vector<Variant>>()};
  if (reader.truncated || !reader.rest.empty())
    return error("its plans do not have their stated length");
  for (const Variant &variant : bundle.variants) {
    PHASEC_TRY(validate(variant.plan));
    if (variant.binaries.size() !=
        (variant.isGpu() ? variant.plan.kernels.size() : 0))
      return error("its code for ", variant.target, " does not suit its plan");
  }
  return bundle;
}

} // namespace phasec::runtime
