// The frame of a GPU kernel, its lanes, and its special functions.

#include "GpuEmitter.h"
#include "Chunks/OuterSum.h"
#include "Quotients.h"

#include "phasec/Analysis/GroupAdds.h"
#include "phasec/Analysis/UnevenItems.h"
#include "phasec/CostModel/Space.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Tile/Segments.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

LLVM::LLVMFuncOp GpuEmitter::declare(OpBuilder &builder, tile::KernelOp kernel,
                                     StringRef name) {
  MLIRContext *context = builder.getContext();
  SmallVector<Type> parameters(
      kernel.getTensors().size(),
      LLVM::LLVMPointerType::get(context, globalSpace));
  auto function = LLVM::LLVMFuncOp::create(
      builder, kernel.getLoc(), name,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context),
                                  parameters));
  function.setDenormalFpMathF32("preserve-sign,preserve-sign");
  return function;
}

GpuEmitter::GpuEmitter(tile::KernelOp kernel, LLVM::LLVMFuncOp function,
                       const TargetInfo &machine)
    : Emitter(kernel, function, 0), function(function), machine(machine),
      warp(code, machine, !phase::narrowType(kernel).isF16()),
      width(schedule.getWidth()), lanesPerItem(machine.subgroupWidth / width),
      stagingBytes(2 * (16 * width + 64)),
      copiers(transforms::countCopiers(kernel)), rows(*this), fragments(*this),
      sums(*this), vectors(*this),
      hasProducts(analysis::usesTensorCores(kernel) || schedule.getColumns()) {}

void GpuEmitter::emitWarpItems(Value first) {
  firstOfWarp = first;
  item = code.add(first, code.div(warp.lane, lanesPerItem));
  nextItem = code.binary<arith::MinUIOp>(code.add(item, roundItems),
                                         code.add(numItems, -1));
  emitItem(item, code.less(item, numItems));
}

// Blocks take turns at the groups, so that each gets some of every part of a
// picture.
void GpuEmitter::emitTakenItems(Value block, Value blocks) {
  Value taken = gapInStaging(0);
  Value isFirstLane = code.equal(warp.lane, code.i32(0));
  code.ifThen(code.equal(warp.thread, code.i32(0)),
              [&] { code.store(code.i32(schedule.getWarps()), taken); });
  warp.synchronizeBlock();
  Value turn = code.variable(warp.index);
  Block *header = code.newBlock(), *exit = code.newBlock();
  code.jump(header);
  code.resumeAt(header);
  Type i32 = code.builder.getI32Type();
  Value own =
      warp.shuffle(ShuffleKind::Index, code.load(i32, turn), code.i32(0));
  Value first = code.mul(code.add(code.mul(own, blocks), block), width);
  code.exitUnless(code.less(first, numItems), exit);
  emitWarpItems(first);
  code.ifThen(isFirstLane, [&] {
    code.store(combineAtomically(taken, code.i32(1), phase::Combine::Add),
               turn);
  });
  code.jump(header);
  code.resumeAt(exit);
}

void GpuEmitter::prepareProducts(Value first) {
  int64_t blockItems = width * schedule.getWarps();
  auto addRing = [&] {
    ring.emplace(code, warp, schedule, copiers,
                 std::array{gapInStaging(0), gapInStaging(1)});
  };
  if (copiers)
    addRing();
  warmScalars();
  int64_t start = stagingBytes * schedule.getWarps();
  if (int64_t bytes = tile::bytesOfSlot(kernel) * blockItems) {
    pool.emplace(*this, sharedMemory(start, bytes));
    start += llvm::alignTo(bytes, 128);
  }
  int64_t operandsStart = start + Weights::bytesFor(kernel);
  if (schedule.getColumns()) {
    start = llvm::alignTo(start, 128);
    operandsStart = start + ChunkEmitter::sharedBytes(kernel, machine, start);
    Value own;
    code.atEntry([&] { own = sharedMemory(start, operandsStart - start); });
    chunks.emplace(*this, own, operandsStart - start);
  }
  weights.emplace(code, warp, kernel,
                  sharedMemory(start, operandsStart - start));
  weights->begin([&](Value table) { return pointerOf(table); });
  if (weights->streamsIn(kernel)) {
    // A sum over the block has barriers anyway. Signals are made only once.
    if (schedule.getWarpgroups() && !sums.isUsed() &&
        !kernel->hasAttr(tile::segmentsName)) {
      addRing();
      weights->useRing(*ring);
    }
    weights->open();
  }
  int64_t largest = 0;
  kernel.walk([&](tile::BlockSumOp op) {
    largest = std::max(largest, operandBytes(op) * blockItems);
  });
  if (!chunks)
    operandsStart += vectors.computeVectors(
        operandsStart, machine.sharedPerBlock - operandsStart - largest);
  if (!sums.isUsed() && (chunks || weights->streams()))
    operandsStart += vectors.stageScalars(
        operandsStart,
        machine.sharedForEachOf(schedule.getBlocks()) - operandsStart);
  sums.begin(operandsStart, first);
}

void GpuEmitter::beforeItems(function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(code.builder);
  code.builder.setInsertionPoint(prologue->getTerminator());
  body();
}

void GpuEmitter::emitBlockItems(Value block, Value blocks, Value first) {
  int64_t blockItems = width * schedule.getWarps();
  bool isFree = analysis::takesItemsFreely(kernel);
  Value begin = code.add(code.mul(block, isFree ? width : blockItems), first);
  roundItems = code.mul(blocks, blockItems);
  code.ifThen(code.less(begin, numItems), [&] {
    if (hasProducts)
      prepareProducts(begin);
    prologue = code.builder.getBlock();
    Block *rest = code.newBlock();
    code.jump(rest);
    code.resumeAt(rest);
    // The next launch begins at a table's start, and finds that in the cache.
    auto emitItems = [&] {
      loopInputs.clear();
      prefetched.clear();
      if (isFree)
        return emitTakenItems(block, blocks);
      code.forRange(begin, numItems, roundItems, [&](Value round) {
        firstOfBlock = round;
        emitWarpItems(code.add(round, code.mul(warp.index, width)));
      });
    };
    int64_t passes = schedule.getPasses();
    if (passes > 1 && schedule.getUnroll() < costmodel::unrollAll)
      code.forRange(passes, [&](Value done) {
        pass = code.sub(code.i32(passes - 1), done);
        emitItems();
      });
    else
      for (int64_t number = passes - 1; number >= 0; --number) {
        pass = code.i32(number);
        warmTables(number);
        emitItems();
      }
    if (copiers)
      ring->emitCopiers([&] {
        code.forRange(
            begin, numItems, roundItems, [&](Value) { chunks->fillRing(); },
            IrBuilder::rolled);
      });
    if (weights && weights->streamsIn(kernel))
      weights->close();
    sums.finish();
    for (const std::function<void()> &finish : epilogue)
      finish();
  });
}

int64_t GpuEmitter::emitKernel() {
  numItems = emitCount();
  common.insert(numItems);
  findOrderedAccesses();
  findTraversals();
  windows.find();
  int64_t slices = sums.slices;
  if (auto outers = kernel.getBody()->getOps<tile::OuterSumOp>();
      !outers.empty()) {
    for (tile::OuterSumOp sum : outers)
      emitOuterSum(code, warp, sum, numItems,
                   sharedMemory(0, schedule.getStaged()),
                   [&](Value handle) { return pointerOf(handle); });
  } else if (kernel->hasAttr(tile::segmentsName)) {
    emitSegments();
  } else if (slices == 1) {
    emitBlockItems(warp.block, warp.blocks, code.i32(0));
  } else {
    // Neighbouring blocks take the slices of the same items, and so share their
    // reads in the cache. A grid of fewer blocks than slices goes round again.
    Value teams =
        code.binary<arith::MaxUIOp>(code.div(warp.blocks, slices), code.i32(1));
    code.forRange(warp.block, code.mul(teams, slices), warp.blocks,
                  [&](Value each) {
                    sums.slice = code.rem(each, slices);
                    emitBlockItems(code.div(each, slices), teams, code.i32(0));
                  });
  }
  code.create<LLVM::ReturnOp>(ValueRange());
  int64_t warps = schedule.getWarps() + copiers;
  function->setAttr(simt::threadsAttribute, code.builder.getI32IntegerAttr(
                                                machine.subgroupWidth * warps));
  // Only now is the shared memory known. A promise of more blocks than it
  // allows would take registers from those that are there.
  function->setAttr(
      simt::blocksAttribute,
      code.builder.getI32IntegerAttr(std::clamp<int64_t>(
          machine.blocksHeld(sharedBytes, warps), 1, schedule.getBlocks())));
  return sharedBytes;
}

Value GpuEmitter::tensorPointer(unsigned parameter) {
  return function.getArgument(parameter);
}

Value GpuEmitter::gapInStaging(int64_t which) {
  return sharedMemory(which * stagingBytes / 2 + 16 * width, 64);
}

Value GpuEmitter::sharedMemory(int64_t offset, int64_t bytes) {
  sharedBytes = std::max(sharedBytes, offset + bytes);
  return code.advance(warp.sharedMemory(), code.builder.getI8Type(),
                      code.i32(offset));
}

Lockstep GpuEmitter::lockstepOf(Operation *op) {
  if (weights && weights->streamsIn(op))
    return Lockstep::Block;
  Lockstep needed = Lockstep::None;
  op->walk([&](Operation *inner) {
    if (isa<tile::MatmulOp, tile::BlockSumOp>(inner))
      needed = Lockstep::Block;
    else if (llvm::any_of(inner->getResultTypes(), tile::isInFragments) ||
             isa<tile::DealOp, tile::EnqueueOp, scf::ForOp, phase::ClaimOp>(
                 inner) ||
             (traversals.contains(inner) && !isa<phase::GatherOp>(inner)) ||
             (!spread &&
              (sharesIterations(inner) || ordered.contains(inner))) ||
             isSubgroupProduct(inner) || analysis::groupOfAdd(inner) ||
             windows.contains(inner))
      needed = std::max(needed, Lockstep::Warp);
  });
  return needed;
}

Value GpuEmitter::any(Value condition, Lockstep lockstep) {
  return lockstep == Lockstep::Block ? warp.anyInBlock(condition)
                                     : warp.any(condition);
}

Value GpuEmitter::ofOneItem(Value value, Value condition) {
  return warp.shuffle(
      ShuffleKind::Index, value,
      code.create<math::CountTrailingZerosOp>(warp.ballot(condition)));
}

Value GpuEmitter::exponential(Value x) {
  // A power of two joins the other factor exactly.
  APFloat factor(0.0);
  if (auto product = x.getDefiningOp<arith::MulFOp>();
      product && matchPattern(product.getRhs(), m_ConstantFloat(&factor)) &&
      std::abs(int64_t(factor.getExactLog2Abs())) < 32)
    return approximate(
        code, simt::Function::Exp2,
        code.mul(product.getLhs(),
                 code.f32(factor.convertToDouble() * std::numbers::log2e)));
  return approximate(code, simt::Function::Exp2,
                     code.mul(x, code.f32(std::numbers::log2e)));
}

// An exact division calls a function. In a kernel with a call, ptxas waits for
// each `wgmma` before it starts the next.
Value GpuEmitter::quotient(Value x, Value y) {
  APFloat numerator(0.0f);
  if (matchPattern(x, m_ConstantFloat(&numerator)) &&
      numerator.isExactlyValue(1))
    return approximate(code, simt::Function::Reciprocal, y);
  return approximateQuotient(code, x, y);
}

Value GpuEmitter::fastMath(Operation *op, ArrayRef<Value> operands) {
  Value x = operands[0];
  if (op->hasAttr(phase::correctlyRounded))
    return isa<arith::DivFOp>(op) ? roundedQuotient(code, x, operands[1])
                                  : roundedRoot(code, x);
  // The hardware's sine is only good within a turn of zero.
  auto reduced = [&] { return withoutTurns(code, op, x); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::DivFOp) {
        return approximateQuotient(code, x, operands[1]);
      })
      .Case([&](arith::FPToSIOp) {
        return toInteger(code, x, /*isUnsigned=*/false);
      })
      .Case([&](arith::FPToUIOp) {
        return toInteger(code, x, /*isUnsigned=*/true);
      })
      .Case([&](math::SqrtOp) {
        return approximate(code, simt::Function::Sqrt, x);
      })
      .Case([&](math::LogOp) {
        return code.mul(approximate(code, simt::Function::Log2, x),
                        code.f32(std::numbers::ln2));
      })
      .Case([&](math::SinOp) {
        return approximate(code, simt::Function::Sin, reduced());
      })
      .Case([&](math::CosOp) {
        return approximate(code, simt::Function::Cos, reduced());
      })
      .Default(Value());
}
