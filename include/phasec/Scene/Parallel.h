// Work on many images at once.

#ifndef PHASEC_SCENE_PARALLEL_H
#define PHASEC_SCENE_PARALLEL_H

#include "phasec/Runtime/Status.h"

#include <functional>

namespace phasec::scene {

/// The threads that `parallelFor` uses at most.
size_t threadCount();

/// Calls `work` for each index below `count`. It stops early after a failure,
/// and gives the one with the lowest index, whatever the threads' timing.
runtime::Status parallelFor(size_t count,
                            const std::function<runtime::Status(size_t)> &work);

} // namespace phasec::scene

#endif // PHASEC_SCENE_PARALLEL_H
