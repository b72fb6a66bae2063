// Makes each long sum of wide arrays add its terms as the layers give them.

#ifndef PHASEC_TRANSFORMS_SORTTERMS_H
#define PHASEC_TRANSFORMS_SORTTERMS_H

#include "mlir/IR/Block.h"

namespace phasec::transforms {

void sortTermsByDepth(mlir::Block &block);

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_SORTTERMS_H
