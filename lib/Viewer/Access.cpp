// Who may talk to the server.

#include "Access.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <arpa/inet.h>
#include <unistd.h>

using phasec::runtime::error;
using phasec::runtime::Result;

namespace phasec::viewer {

Result<Access> Access::create(std::vector<std::string> names) {
  std::array<uint8_t, 16> bytes;
  if (getentropy(bytes.data(), bytes.size()) != 0)
    return error("the system gives no random numbers for the viewer's token");
  Access access;
  access.secret = llvm::toHex(bytes, /*LowerCase=*/true);
  access.names = std::move(names);
  access.names.emplace_back("localhost");
  return access;
}

/// Another site can point its own name at this machine, but not an address. Any
/// port will do, since a tunnel may change it.
bool Access::isOwnHost(std::string_view host) const {
  llvm::StringRef name = host;
  bool isSix = name.consume_front("[");
  std::string bare = name.split(isSix ? ']' : ':').first.str();
  in6_addr address;
  return inet_pton(isSix ? AF_INET6 : AF_INET, bare.c_str(), &address) == 1 ||
         llvm::any_of(names, [&](llvm::StringRef own) {
           return own.equals_insensitive(bare);
         });
}

/// Its time does not tell how much of a guess was right.
static bool equalsSecretly(std::string_view a, std::string_view b) {
  volatile unsigned differences = a.size() != b.size();
  for (auto [x, y] : llvm::zip(a, b))
    differences = differences | unsigned(x ^ y);
  return differences == 0;
}

Result<std::string_view> Access::admit(std::string_view target,
                                       std::string_view host,
                                       std::string_view origin) const {
  if (!isOwnHost(host))
    return error("The viewer does not answer to this host name. Open it as "
                 "localhost, by its address, or by the name given as --host.");
  if (llvm::StringRef site = origin;
      !site.empty() &&
      !((site.consume_front("http://") || site.consume_front("https://")) &&
        site.equals_insensitive(host)))
    return error("The viewer does not answer to other sites.");
  target = target.substr(0, target.find('?'));
  std::string_view first = target.substr(0, target.find('/', 1));
  if (!equalsSecretly(first, "/" + secret))
    return error("The token is missing or wrong. Open the whole address that "
                 "phasec printed; each run has a new one.");
  return target.substr(first.size());
}

} // namespace phasec::viewer
