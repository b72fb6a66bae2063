// Who may talk to the server.

#ifndef PHASEC_LIB_VIEWER_ACCESS_H
#define PHASEC_LIB_VIEWER_ACCESS_H

#include "phasec/Runtime/Status.h"

#include <string_view>
#include <vector>

namespace phasec::viewer {

class Access {
public:
  /// Draws a token. `names` are this machine's, besides "localhost".
  static runtime::Result<Access> create(std::vector<std::string> names);

  const std::string &token() const { return secret; }

  /// Takes a request's target and its two headers, each empty if it is absent.
  /// Gives what follows "/TOKEN" in the target, or the reason for refusing it.
  runtime::Result<std::string_view> admit(std::string_view target,
                                          std::string_view host,
                                          std::string_view origin) const;

private:
  bool isOwnHost(std::string_view host) const;

  std::string secret;
  std::vector<std::string> names;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_ACCESS_H
