// Turns a generator into a cursor.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_GENERATORS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_GENERATORS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct GeneratorsPeers {
  class Arithmetic &arithmetic;
  class Converter &converter;
  class Cursors &cursors;
  class Inliner &inliner;
  class Loops &loops;
  class Scans &scans;
  class Statements &executor;
};

class Generators : Part<GeneratorsPeers> {
public:
  using Part::Part;

  std::optional<Cursor> openGenerator(const Generator &generator);

private:
  void searchForYield(const ast::Loop &loop, const Cursor &inner,
                      ArrayRef<Variable *> state, Variable &place,
                      Variable &running);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_GENERATORS_H
