# A user's project, which finds Abele installed or, given ABELE_SOURCE, builds it as a part of itself.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C CXX)

if(ABELE_SOURCE)
  include(FetchContent)
  FetchContent_Declare(abele SOURCE_DIR ${ABELE_SOURCE})
  FetchContent_MakeAvailable(abele)
else()
  find_package(poplar 3.0 REQUIRED)
  foreach(package abele poplibs gcl gccs pva libpvti)
    find_package(${package} REQUIRED)
  endforeach()
endif()

add_executable(load load.c)
target_link_libraries(load abele::abele)

add_custom_command(OUTPUT codelets.gp COMMAND popc_bin ${PROJECT_SOURCE_DIR}/codelets.cpp -o codelets.gp
                   DEPENDS codelets.cpp VERBATIM)
add_executable(save save.cpp codelets.gp)
target_link_libraries(save poplar poputil popops poplin popnn poprand popfloat gcl gcl_ct pva pvti libpvti gccs)
