// The host's side of the module `growth`: more rows for a program that asks.

#ifndef PHASEC_LIB_TRAIN_GROWTH_H
#define PHASEC_LIB_TRAIN_GROWTH_H

#include "phasec/Train/Session.h"

#include <future>

namespace phasec::train {

class Growth {
public:
  Growth(Session &session, Model &model) : session(session), model(model) {}

  /// Reads what the program asks for, which waits for the device.
  Status read();
  /// Starts to compile the version that it will need, if any.
  void prepare();
  bool isDue() const { return needed > rows && !isStuck; }
  /// Waits until the version that is due has been compiled.
  void awaitProgram();
  /// After that, goes on with it. After a failure, none is due any more.
  Status apply();

private:
  struct Version {
    int32_t rows;
    /// The kernel cache's, which tells whether the program has been edited.
    std::string key;
    std::shared_future<Result<pipeline::CacheEntry>> compiled;
  };

  frontend::Request requestWith(int32_t count) const;
  std::string keyWith(int32_t count) const;
  void compile(int32_t least);

  Session &session;
  Model &model;
  int32_t rows = 0, needed = 0, expected = 0;
  std::optional<Version> next;
  bool isStuck = false;
};

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_GROWTH_H
