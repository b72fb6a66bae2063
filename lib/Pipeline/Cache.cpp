// Compiled kernels, kept on disk between runs. An entry is a checksum and then
// fields, each after its length: the key, the plan, and each kernel's entry
// name and image.

#include "phasec/Pipeline/Cache.h"

#include "phasec/Runtime/File.h"
#include "phasec/Runtime/PlanFormat.h"
#include "phasec/Target/Host.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/Endian.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

#include <filesystem>

namespace phasec::pipeline {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;

constexpr const char *extension = ".kernels";
constexpr size_t digestBytes = 20;

std::string digest(StringRef bytes) {
  return llvm::toStringRef(
             llvm::BLAKE3::hash<digestBytes>(arrayRefFromStringRef(bytes)))
      .str();
}

struct FieldWriter {
  template <typename... Fields>
  void add(const Fields &...fields) {
    (addOne(fields), ...);
  }
  void addOne(uint64_t number) {
    bytes.append(reinterpret_cast<const char *>(&number), sizeof(number));
  }
  void addOne(StringRef text) {
    addOne(text.size());
    bytes += text;
  }

  std::string bytes;
};

/// Gives none if the bytes are not whole fields.
std::vector<StringRef> splitFields(StringRef bytes) {
  std::vector<StringRef> fields;
  while (bytes.size() >= sizeof(uint64_t)) {
    uint64_t length = llvm::support::endian::read64le(bytes.data());
    bytes = bytes.drop_front(sizeof(length));
    if (length > bytes.size())
      return {};
    fields.push_back(bytes.take_front(length));
    bytes = bytes.drop_front(length);
  }
  return bytes.empty() ? fields : std::vector<StringRef>();
}

/// The linker's hash of the executable or library that holds this code.
StringRef buildId() {
  auto visit = [](dl_phdr_info *object, size_t, void *result) -> int {
    llvm::ArrayRef segments(object->dlpi_phdr, object->dlpi_phnum);
    auto here = reinterpret_cast<uintptr_t>(&buildId) - object->dlpi_addr;
    if (llvm::none_of(segments, [&](const ElfW(Phdr) & segment) {
          return segment.p_type == PT_LOAD &&
                 here - segment.p_vaddr < segment.p_memsz;
        }))
      return 0;
    for (const ElfW(Phdr) &segment : segments) {
      if (segment.p_type != PT_NOTE)
        continue;
      const char *notes =
          reinterpret_cast<const char *>(object->dlpi_addr + segment.p_vaddr);
      uint64_t alignment = std::max<uint64_t>(segment.p_align, 4);
      for (uint64_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
        const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes + at);
        StringRef owner(notes + at + sizeof(*note), note->n_namesz);
        at = llvm::alignTo(at + sizeof(*note) + note->n_namesz, alignment);
        if (note->n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU"))
          *static_cast<StringRef *>(result) = {notes + at, note->n_descsz};
        at = llvm::alignTo(at + note->n_descsz, alignment);
      }
    }
    return 1;
  };
  StringRef id;
  dl_iterate_phdr(visit, &id);
  return id;
}

} // namespace

std::string Cache::key(const frontend::Request &request,
                       const runtime::Device::Info &device) {
  StringRef compiler = buildId();
  if (compiler.empty())
    return "";
  FieldWriter writer;
  writer.add(compiler, device.name, device.driverVersion);
  // The name gives the row, and the driver gives the rest.
  const TargetInfo &machine = device.target;
  writer.add(machine.name(), machine.hasWatchdog, machine.sharedPerBlock,
             machine.sharedPerMultiprocessor, machine.mostWarps,
             machine.l2Bytes, machine.multiprocessors);
  if (device.kind == runtime::Device::Kind::Vulkan)
    writer.add(device.description, machine.hasFloatAtomics, machine.hasHalves,
               machine.hasSharedViews, machine.opaqueMatrix.m,
               machine.opaqueMatrix.n, machine.opaqueMatrix.k);
  else if (device.kind != runtime::Device::Kind::Cuda)
    writer.add(llvm::sys::getHostCPUName(), target::hostFeatures());

  // These bindings stop compiling if a request gains a member.
  const auto &[sources, constants, gpuDefaults, entries, numerics, schedule,
               host, loaded, edition] = request;
  const auto &[precision, deterministic, checked] = numerics;
  writer.add(static_cast<uint64_t>(precision), deterministic, checked);
  const auto &[main, modules, replacing, library] = sources;
  writer.add(edition, llvm::join(loaded, " "), llvm::join(replacing, " "),
             library.size());
  for (const auto &[name, file] : library)
    writer.add(name, file.text);
  writer.add(gpuDefaults, modules.size(), constants.size(), entries.size());
  writer.add(main.path, main.text, schedule.text);
  for (const auto &[name, file] : modules)
    writer.add(name, file.path, file.text);
  for (const auto &[name, value] : constants)
    writer.add(name, value);
  for (const auto &[name, kind, feed, items, sets] : entries)
    writer.add(name, static_cast<uint64_t>(kind), feed, items, sets);
  if (host) {
    const auto &[training, updates, wanted, moving] = *host;
    writer.add(training, updates);
    for (const auto &[arguments, tensors] :
         llvm::concat<const frontend::HostTraining::Inputs>(
             llvm::ArrayRef(wanted), moving))
      writer.add(llvm::join(arguments, " "), llvm::join(tensors, " "));
  }
  return llvm::toHex(digest(writer.bytes), /*LowerCase=*/true);
}

std::string Cache::pathOf(const std::string &key) const {
  return fs::path(directory) / (key + extension);
}

std::optional<CacheEntry> Cache::find(const std::string &key) const {
  if (directory.empty() || key.empty())
    return std::nullopt;
  runtime::Result<std::string> file = runtime::readFile(pathOf(key));
  if (!file.ok())
    return std::nullopt;
  StringRef body = StringRef(*file).substr(digestBytes);
  std::vector<StringRef> fields = splitFields(body);
  if (!file->starts_with(digest(body)) || fields.size() < 2 || fields[0] != key)
    return std::nullopt;
  runtime::Result<runtime::Plan> plan = runtime::deserializePlan(fields[1]);
  if (!plan.ok() || fields.size() != 2 + 2 * plan->kernels.size())
    return std::nullopt;

  CacheEntry entry{std::move(*plan), {}};
  for (size_t i = 2; i < fields.size(); i += 2)
    entry.binaries.push_back({fields[i].str(), fields[i + 1].str()});
  std::error_code ignored;
  fs::last_write_time(pathOf(key), fs::file_time_type::clock::now(), ignored);
  return entry;
}

void Cache::insert(const std::string &key, const CacheEntry &entry) const {
  if (directory.empty() || key.empty())
    return;
  FieldWriter writer;
  writer.add(key, runtime::serialize(entry.plan));
  for (const runtime::Binary &binary : entry.binaries)
    writer.add(binary.entry, binary.image);
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  runtime::removeAbandonedFiles(pathOf(key));
  if (runtime::writeFile(pathOf(key), digest(writer.bytes) + writer.bytes).ok())
    evict();
}

void Cache::evict() const {
  std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> files;
  std::error_code code, ignored;
  for (fs::directory_iterator file(directory, code), end; !code && file != end;
       file.increment(code)) {
    // Another process may have removed the file since it was listed.
    std::error_code gone;
    uint64_t bytes = file->file_size(gone);
    if (!gone && file->path().extension() == extension)
      files.emplace_back(file->last_write_time(ignored), bytes, file->path());
  }
  llvm::sort(files, std::greater());
  uint64_t total = 0;
  for (const auto &[time, bytes, path] : files) {
    total += bytes;
    if (total > maxBytes)
      fs::remove(path, ignored);
  }
}

} // namespace phasec::pipeline
