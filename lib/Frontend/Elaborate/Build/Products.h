// `a @ b` for arrays of any rank, in terms of a matrix times a vector.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_PRODUCTS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_PRODUCTS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ProductsPeers {
  class Arithmetic &arithmetic;
  class Axes &axes;
  class Caller &caller;
  class Maps &maps;
  class Reductions &reductions;
  class SharedMatrices &sharedMatrices;
  class TensorOps &tensorOps;
};

class Products : Part<ProductsPeers> {
public:
  using Part::Part;

  Value multiply(const Value &left, const Value &right);

private:
  Value multiplyStacks(const Value &left, const Value &right);
  Value multiplyRows(const Value &left, const Value &matrix);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_PRODUCTS_H
