// The whole command line, for the executable and for the Python package.

#ifndef PHASEC_TOOL_MAIN_H
#define PHASEC_TOOL_MAIN_H

namespace phasec::train {
class Team;
} // namespace phasec::train

namespace phasec::tool {

/// Gives the exit status. It takes over the process's signals. With a team,
/// the command is `train`, and ranks after the first print only errors.
int runCommandLine(int argc, char **argv, train::Team *team = nullptr);

} // namespace phasec::tool

#endif // PHASEC_TOOL_MAIN_H
