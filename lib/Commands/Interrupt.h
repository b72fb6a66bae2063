// Ending by an exit status where a signal would end the process.

#ifndef PHASEC_TOOL_INTERRUPT_H
#define PHASEC_TOOL_INTERRUPT_H

namespace phasec::tool {

/// A closed pipe or a file size limit becomes a failed write, and Ctrl-C or
/// SIGTERM a message and exit status 1.
void handleSignals();

/// From now on the first Ctrl-C or SIGTERM only makes `interrupted` true, so
/// that work can be saved.
void deferInterrupt();
bool interrupted();

} // namespace phasec::tool

#endif // PHASEC_TOOL_INTERRUPT_H
