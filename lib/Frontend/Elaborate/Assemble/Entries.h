// Makes a program of each entry that a request asks for.

#ifndef PHASEC_FRONTEND_ELABORATE_ASSEMBLE_ENTRIES_H
#define PHASEC_FRONTEND_ELABORATE_ASSEMBLE_ENTRIES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct EntriesPeers {
  class BatchMeans &batchMeans;
  class Converter &converter;
  class Expressions &expressions;
  class Interfaces &interfaces;
  class KernelBuilder &kernelBuilder;
  class Modules &modules;
  class Sweeps &sweeps;
  class Training &trainer;
};

class Entries : Part<EntriesPeers> {
public:
  using Part::Part;

  void emitEntries();

private:
  std::optional<Closure> findEntry(const Entry &entry);
  Value findFeed(const Entry &entry);
  void emitCall(const Entry &entry, Closure function, const Value &feed);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ASSEMBLE_ENTRIES_H
