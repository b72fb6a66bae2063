# Writes the files MODULES to OUTPUT, as initialisers of stdlib::Module.

set(initialisers "")
foreach(module IN LISTS MODULES)
  cmake_path(GET module STEM name)
  file(READ ${module} text)
  string(APPEND initialisers "{\"${name}\", R\"phase(${text})phase\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${initialisers}")
