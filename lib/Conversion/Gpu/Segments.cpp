// A launch whose blocks each have one group's matrices at a time.

#include "phasec/Dialect/Tile/Segments.h"

#include "GpuEmitter.h"
#include "phasec/Dialect/Phase/Marks.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

void GpuEmitter::emitSegments() {
  Type i32 = code.builder.getI32Type();
  auto name = kernel->getAttrOfType<FlatSymbolRefAttr>(tile::segmentsName);
  int64_t count =
      SymbolTable::lookupNearestSymbolFrom<phase::TensorOp>(kernel, name)
          .getType()
          .getDimSize(0);
  auto tensors = kernel.getTensors();
  Value list =
      tensorPointer(llvm::find(tensors, name.getAttr()) - tensors.begin());

  auto emitSegment = [&](Value segment) {
    auto load = [&](tile::SegmentField field) {
      Value at = code.add(code.mul(segment, tile::SegmentFields), field);
      return code.load(i32, code.advance(list, i32, at));
    };
    Value group = load(tile::Group);
    kernel.walk([&](Operation *op) {
      if (!op->hasAttr(phase::ofGroup))
        return;
      Value handle = op->getResult(0), own = group;
      if (isa<phase::SinkOp>(op)) {
        isInGroup =
            code.less(group, phase::tensorOf(handle).getType().getDimSize(0));
        own = code.orZero(isInGroup, group);
      }
      moveTensor(handle,
                 code.mul(own, phase::sizeOf(phase::contentsOf(handle))));
    });
    numItems = load(tile::EndOfSegment);
    common.insert(numItems);
    emitBlockItems(code.i32(0), code.i32(1), load(tile::FirstOfSegment));
    // The next segment's weights take the place of these.
    warp.synchronizeBlock();
  };
  code.forRange(warp.block, code.i32(count), warp.blocks, emitSegment,
                IrBuilder::rolled);
}
