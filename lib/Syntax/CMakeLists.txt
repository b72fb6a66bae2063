# It uses LLVM's containers, and nothing of MLIR.
add_library(PhasecSyntax STATIC
  Ast.cpp
  Declarations.cpp
  Diagnostics.cpp
  Expressions.cpp
  Format.cpp
  Habits.cpp
  Lexer.cpp
  Lines.cpp
  Parser.cpp
  Slips.cpp
  Statements.cpp
  Yields.cpp)
target_include_directories(PhasecSyntax SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(PhasecSyntax PUBLIC LLVMSupport)
target_compile_options(PhasecSyntax PRIVATE -O1)
