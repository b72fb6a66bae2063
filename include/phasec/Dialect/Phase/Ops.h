// The phase dialect: what one item computes.

#ifndef PHASEC_DIALECT_PHASE_OPS_H
#define PHASEC_DIALECT_PHASE_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Phase/Dialect.h.inc"
#include "Phase/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Phase/Types.h.inc"

#define GET_OP_CLASSES
#include "Phase/Ops.h.inc"

namespace phasec::phase {

/// An array's shape; empty for a scalar.
llvm::ArrayRef<int64_t> shapeOf(mlir::Type type);

/// The number of scalars in a value of this type.
int64_t sizeOf(mlir::Type type);

/// An array of `element`, or `element` itself if the shape is empty.
mlir::Type valueType(llvm::ArrayRef<int64_t> shape, mlir::Type element);

/// What is left of an array type after `indices` leading indices.
mlir::Type rowType(mlir::Type array, size_t indices = 1);

/// The type of an array of `length` such rows.
mlir::RankedTensorType stackedType(mlir::Type row, int64_t length);

/// Whether this is a floating-point scalar or array.
bool isFloat(mlir::Type type);

/// The attributes of a module that say how it computes.
inline constexpr llvm::StringLiteral narrowName = "phase.narrow",
                                     deterministicName = "phase.deterministic",
                                     checkedName = "phase.checked";

/// What a GPU rounds the operands of products to, in the module of `op`.
mlir::Type narrowType(mlir::Operation *op);

/// The shape and element type that a table or a sink shows.
mlir::RankedTensorType contentsOf(mlir::Value handle);

/// The tensor behind a table or a sink.
TensorOp tensorOf(mlir::Value handle);

/// The indices by which a `phase.linear` or a `phase.outer_add` picks its
/// matrix. None for any other op.
mlir::ValueRange groupOf(mlir::Operation *op);
inline bool isGrouped(mlir::Operation *op) { return !groupOf(op).empty(); }

mlir::Value createZero(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Type type);
mlir::Value createIndex(mlir::OpBuilder &builder, mlir::Location loc,
                        int64_t value);

/// Makes a map around `body`, a finished block that belongs to no region.
MapOp createMap(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value count,
                int64_t bound, size_t numStacked,
                std::unique_ptr<mlir::Block> body);

/// Makes a scan around `body`, a finished block that belongs to no region.
ScanOp createScan(mlir::OpBuilder &builder, mlir::Location loc,
                  mlir::Value count, int64_t bound, mlir::ValueRange inits,
                  bool reverse, std::unique_ptr<mlir::Block> body);

/// Checks what the kernels of all dialects have in common.
mlir::LogicalResult verifyKernelRegions(mlir::Operation *kernel,
                                        mlir::Region &count, mlir::Block &body);

/// The tensor that `user` names, or null after an error.
TensorOp lookupTensor(mlir::Operation *user, mlir::FlatSymbolRefAttr name,
                      mlir::SymbolTableCollection &symbols);

} // namespace phasec::phase

#endif // PHASEC_DIALECT_PHASE_OPS_H
