# A user's project, which finds Abele installed or, given a directory or a git URL, builds it as a part of itself.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C CXX)

include(FetchContent)
if(ABELE_URL)
  FetchContent_Declare(abele GIT_REPOSITORY ${ABELE_URL} GIT_TAG ${ABELE_COMMIT})
  FetchContent_MakeAvailable(abele)
elseif(ABELE_SOURCE)
  FetchContent_Declare(abele SOURCE_DIR ${ABELE_SOURCE})
  FetchContent_MakeAvailable(abele)
else()
  find_package(poplar 3.0 REQUIRED)
  foreach(package abele poplibs poplar_test gcl gccs pva libpvti)
    find_package(${package} REQUIRED)
  endforeach()
endif()

add_executable(load load.c)
target_link_libraries(load abele::abele)

add_custom_command(OUTPUT codelets.gp COMMAND popc_bin ${PROJECT_SOURCE_DIR}/codelets.cpp -o codelets.gp
                   DEPENDS codelets.cpp VERBATIM)
add_executable(save save.cpp codelets.gp)
target_link_libraries(save poplar poplar_test poputil popops poplin popnn poprand popfloat popsparse gcl gcl_ct pva pvti libpvti gccs)
