// Reading files whole, and replacing them atomically, on Linux.

#include "phasec/Runtime/File.h"

#include "../../HostLimits.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <filesystem>

namespace phasec::runtime {
namespace {

namespace fs = std::filesystem;

/// A temporary file's name goes on with its writer's process id and a number.
constexpr std::string_view temporaryPrefix = ".phasec-";

struct Descriptor {
  explicit Descriptor(int number = -1) : number(number) {}
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (number >= 0)
      close(number);
  }
  int number;
};

Status failure(const char *verb, const std::string &path, int code = errno) {
  return error("cannot ", verb, " '", path,
               "': ", std::generic_category().message(code));
}

/// A file on its way to a path. It leaves no trace unless it is committed.
class Output {
public:
  explicit Output(const std::string &path) : path(path) {}
  ~Output() {
    if (!temporary.empty())
      unlink(temporary.c_str());
  }

  Status begin() {
    struct stat existing;
    bool exists = stat(path.c_str(), &existing) == 0;
    if (!exists && (errno != ENOENT || !fs::path(path).has_filename()))
      return failure("write", path);
    if (exists && S_ISDIR(existing.st_mode))
      return failure("write", path, EISDIR);
    if (exists && access(path.c_str(), W_OK) != 0)
      return failure("write", path);
    if (exists && !S_ISREG(existing.st_mode))
      return {};

    // Renaming onto a symbolic link would replace the link, not its file.
    std::error_code code;
    target = exists ? fs::canonical(path, code) : fs::path(path);
    if (code)
      return failure("write", path, code.value());
    for (unsigned attempt = 0; file.number < 0; ++attempt) {
      fs::path name = target.parent_path() /
                      (std::string(temporaryPrefix) + std::to_string(getpid()) +
                       "-" + std::to_string(attempt));
      file.number =
          open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (file.number >= 0)
        temporary = name;
      else if (errno != EEXIST)
        return failure("write", path);
    }
    // The lock ends with the process, and so tells that the file is in use.
    flock(file.number, LOCK_EX);
    if (exists)
      fchmod(file.number, existing.st_mode & 0777);
    return {};
  }

  Status commit(const std::function<Status(const Append &)> &produce) {
    bool inPlace = temporary.empty();
    if (inPlace && (file.number = open(path.c_str(), O_WRONLY | O_CLOEXEC)) < 0)
      return failure("write", path);
    PHASEC_TRY(produce([&](std::string_view rest) -> Status {
      while (!rest.empty()) {
        ssize_t count = write(file.number, rest.data(), rest.size());
        if (count >= 0)
          rest.remove_prefix(count);
        else if (errno != EINTR)
          return failure("write", path);
      }
      return {};
    }));
    if (!inPlace && (fsync(file.number) != 0 ||
                     rename(temporary.c_str(), target.c_str()) != 0))
      return failure("write", path);
    temporary.clear();
    return {};
  }

private:
  std::string path;
  fs::path target, temporary;
  Descriptor file;
};

/// Whether a file is an `Output`'s whose process has ended.
bool isAbandoned(const fs::path &path) {
  std::string name = path.filename();
  pid_t writer = 0;
  unsigned attempt = 0;
  if (!name.starts_with(temporaryPrefix))
    return false;
  const char *end = name.data() + name.size();
  const char *dash =
      std::from_chars(&name[temporaryPrefix.size()], end, writer).ptr;
  if (writer <= 0 || *dash != '-' ||
      std::from_chars(dash + 1, end, attempt).ptr != end)
    return false;

  Descriptor file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat facts;
  if (file.number < 0 || fstat(file.number, &facts) != 0 ||
      !S_ISREG(facts.st_mode) || flock(file.number, LOCK_SH | LOCK_NB) != 0)
    return false;
  // A writer locks its file before the first byte, so an empty one may be new.
  return facts.st_size > 0 || (kill(writer, 0) != 0 && errno == ESRCH);
}

} // namespace

Result<std::string> readFile(const std::string &path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts;
  if (file.number < 0 || fstat(file.number, &facts) != 0)
    return failure("read", path);
  if (S_ISDIR(facts.st_mode))
    return failure("read", path, EISDIR);
  if (!S_ISREG(facts.st_mode) && !S_ISFIFO(facts.st_mode))
    return error("cannot read '", path, "': it is not a file");

  // Whoever parses the contents makes a copy of them.
  uint64_t limit = usableMemory() / 2;
  std::string contents;
  size_t filled = 0;
  for (uint64_t size = facts.st_size + 1; size <= limit; size *= 2) {
    contents.resize(size);
    while (filled < size) {
      ssize_t count = read(file.number, &contents[filled], size - filled);
      if (count == 0) {
        contents.resize(filled);
        return contents;
      }
      if (count > 0)
        filled += count;
      else if (errno != EINTR)
        return failure("read", path);
    }
  }
  return error("cannot read '", path, "': it is too large for memory");
}

Status writeFileBy(const std::string &path,
                   const std::function<Status(const Append &)> &produce) {
  Output output(path);
  PHASEC_TRY(output.begin());
  return output.commit(produce);
}

void removeAbandonedFiles(const std::string &path) {
  std::error_code code, ignored;
  fs::path folder =
      fs::weakly_canonical(fs::absolute(path, code), code).parent_path();
  for (fs::directory_iterator file(folder, code), end; !code && file != end;
       file.increment(code))
    if (isAbandoned(file->path()))
      fs::remove(file->path(), ignored);
}

Status checkWritable(const std::string &path) { return Output(path).begin(); }

} // namespace phasec::runtime
