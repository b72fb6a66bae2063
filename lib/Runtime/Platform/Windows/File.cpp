// Reading files whole, and replacing them atomically, on Windows.

#include "phasec/Runtime/File.h"

#include "../../HostLimits.h"
#include "Win32.h"

#include <algorithm>
#include <filesystem>

namespace phasec::runtime {
namespace {

namespace fs = std::filesystem;

/// A temporary file's name goes on with its writer's process id and a number.
constexpr std::wstring_view temporaryPrefix = L".phasec-";
/// One call moves less than 4 GiB.
constexpr size_t mostBytesAtOnce = 1 << 30;
constexpr DWORD shareAll =
    FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

class Handle {
public:
  Handle() = default;
  Handle(const Handle &) = delete;
  ~Handle() { close(); }

  bool open(const fs::path &path, DWORD access, DWORD share, DWORD mode) {
    close();
    value = CreateFileW(path.c_str(), access, share, nullptr, mode,
                        FILE_ATTRIBUTE_NORMAL, nullptr);
    return value != INVALID_HANDLE_VALUE;
  }
  void close() {
    if (value != INVALID_HANDLE_VALUE)
      CloseHandle(std::exchange(value, INVALID_HANDLE_VALUE));
  }

  HANDLE value = INVALID_HANDLE_VALUE;
};

Status failure(const char *verb, const std::string &path,
               DWORD code = GetLastError()) {
  return error("cannot ", verb, " '", path,
               "': ", platform::describeError(code));
}

/// Windows would report a path in another encoding as missing, and a folder as
/// forbidden.
Result<fs::path> nameOfFile(const char *verb, const std::string &path) {
  fs::path name = platform::toUtf16(path);
  if (name.empty() && !path.empty())
    return error("cannot ", verb, " '", path, "': its name is not UTF-8");
  if (std::error_code absent; fs::is_directory(name, absent))
    return error("cannot ", verb, " '", path, "': it is a folder");
  return name;
}

/// A file on its way to a path. It leaves no trace unless it is committed.
class Output {
public:
  explicit Output(const std::string &path) : path(path) {}
  ~Output() {
    file.close();
    if (!temporary.empty())
      DeleteFileW(temporary.c_str());
  }

  Status begin() {
    Result<fs::path> name = nameOfFile("write", path);
    PHASEC_TRY(name.status());
    target = *name;
    if (file.open(target, GENERIC_WRITE, shareAll, OPEN_EXISTING)) {
      if (GetFileType(file.value) != FILE_TYPE_DISK)
        return {};
      // Renaming onto a symbolic link would replace the link, not its file.
      std::wstring real(UNICODE_STRING_MAX_CHARS, 0);
      real.resize(
          GetFinalPathNameByHandleW(file.value, real.data(), real.size(), 0));
      if (!real.empty())
        target = real;
    } else if (GetLastError() != ERROR_FILE_NOT_FOUND) {
      return failure("write", path);
    }

    // While it is open and not shared, no one can remove it as abandoned.
    for (unsigned attempt = 0; temporary.empty(); ++attempt) {
      fs::path beside = fs::path(target).replace_filename(
          std::wstring(temporaryPrefix) +
          std::to_wstring(GetCurrentProcessId()) + L"-" +
          std::to_wstring(attempt));
      if (file.open(beside, GENERIC_WRITE, 0, CREATE_NEW))
        temporary = beside;
      else if (GetLastError() != ERROR_FILE_EXISTS)
        return failure("write", path);
    }
    return {};
  }

  Status commit(const std::function<Status(const Append &)> &produce) {
    PHASEC_TRY(produce([&](std::string_view rest) -> Status {
      for (DWORD count = 0; !rest.empty(); rest.remove_prefix(count))
        if (!WriteFile(file.value, rest.data(),
                       std::min(rest.size(), mostBytesAtOnce), &count, nullptr))
          return failure("write", path);
      return {};
    }));
    if (temporary.empty())
      return {};
    if (!FlushFileBuffers(file.value))
      return failure("write", path);
    file.close();
    if (!MoveFileExW(temporary.c_str(), target.c_str(),
                     MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH))
      return failure("write", path);
    temporary.clear();
    return {};
  }

private:
  std::string path;
  fs::path target, temporary;
  Handle file;
};

/// Whether a file has the name of an `Output`'s, and that is another process's.
bool isOthersTemporary(const fs::path &path) {
  std::wstring name = path.filename();
  unsigned writer = 0, attempt = 0;
  int end = 0;
  return name.starts_with(temporaryPrefix) &&
         swscanf(&name[temporaryPrefix.size()], L"%u-%u%n", &writer, &attempt,
                 &end) == 2 &&
         temporaryPrefix.size() + end == name.size() &&
         writer != GetCurrentProcessId();
}

} // namespace

Result<std::string> readFile(const std::string &path) {
  Result<fs::path> name = nameOfFile("read", path);
  PHASEC_TRY(name.status());
  Handle file;
  if (!file.open(*name, GENERIC_READ, shareAll, OPEN_EXISTING))
    return failure("read", path);
  LARGE_INTEGER size{};
  if (GetFileType(file.value) != FILE_TYPE_DISK ||
      !GetFileSizeEx(file.value, &size))
    return error("cannot read '", path, "': it is not a file");
  // Whoever parses the contents makes a copy of them.
  if (static_cast<uint64_t>(size.QuadPart) > usableMemory() / 2)
    return error("cannot read '", path, "': it is too large for memory");

  std::string contents(size.QuadPart, 0);
  size_t filled = 0;
  for (DWORD count = 1; count && filled < contents.size(); filled += count)
    if (!ReadFile(file.value, &contents[filled],
                  std::min(contents.size() - filled, mostBytesAtOnce), &count,
                  nullptr))
      return failure("read", path);
  contents.resize(filled);
  return contents;
}

Status writeFileBy(const std::string &path,
                   const std::function<Status(const Append &)> &produce) {
  Output output(path);
  PHASEC_TRY(output.begin());
  return output.commit(produce);
}

void removeAbandonedFiles(const std::string &path) {
  std::error_code code;
  fs::path folder = fs::absolute(platform::toUtf16(path), code).parent_path();
  for (fs::directory_iterator file(folder, code), end; !code && file != end;
       file.increment(code))
    if (isOthersTemporary(file->path()))
      DeleteFileW(file->path().c_str());
}

Status checkWritable(const std::string &path) { return Output(path).begin(); }

} // namespace phasec::runtime
