// Makes ops at the place that is being evaluated.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_IRBUILDER_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_IRBUILDER_H

#include "Elaborate/Context/Budget.h"
#include "Elaborate/Context/CallStack.h"

#include "mlir/IR/BuiltinOps.h"

namespace phasec::frontend {

class IrBuilder : public mlir::OpBuilder {
public:
  IrBuilder(mlir::ModuleOp module, CallStack &calls, Budget &budget)
      : OpBuilder(module.getContext()), module(module), symbols(module),
        calls(calls), budget(budget) {}
  ~IrBuilder();

  mlir::Location location() { return calls.location(*getContext()); }
  /// It counts the op against the budget.
  mlir::Location locationForNewOp();
  template <typename Op, typename... Operands>
  Op emit(Operands &&...operands) {
    return Op::create(*this, locationForNewOp(),
                      std::forward<Operands>(operands)...);
  }

  mlir::Type irType(Element element, ArrayRef<int64_t> shape);
  /// An untyped integer must be known to fit in 32 bits.
  mlir::Value toIr(const Numeric &number);

  /// Values may refer to code that is not used, so it lives to the end.
  mlir::Block &keepDiscarded(std::unique_ptr<mlir::Block> block);
  /// Stops such code from counting as a use of anything.
  void forgetDiscarded();

  mlir::ModuleOp module;
  mlir::SymbolTable symbols;

private:
  CallStack &calls;
  Budget &budget;
  std::vector<std::unique_ptr<mlir::Block>> discarded;
};

/// Sends new ops to a block of no region, until it is closed. A block that is
/// not taken is discarded.
class OpenBlock {
public:
  explicit OpenBlock(IrBuilder &builder);
  ~OpenBlock();

  mlir::Block *operator->() { return block.get(); }
  mlir::Block *get() { return block.get(); }
  Numeric addArgument(Element element, ArrayRef<int64_t> shape = {});
  void close() { guard.reset(); }
  std::unique_ptr<mlir::Block> take();

private:
  IrBuilder &builder;
  std::unique_ptr<mlir::Block> block;
  std::optional<mlir::OpBuilder::InsertionGuard> guard;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_IRBUILDER_H
