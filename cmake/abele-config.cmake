# find_package(abele) gives abele::abele (the C API), abele::poplar (the C++ headers too) and abele::popc.
include("${CMAKE_CURRENT_LIST_DIR}/abele-targets.cmake")
