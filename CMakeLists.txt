cmake_minimum_required(VERSION 4.4)
project(ferry VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "GPU work from any thread, with ordinary memory at link speed")

option(FERRY_CUDA "Build the CUDA back end where the toolkit is installed" ON)
option(FERRY_PROGRAMS "Build the ferry command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(FERRY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FERRY_WERROR "Treat warnings as errors" OFF)
option(FERRY_COVERAGE "Count the lines that the tests run" OFF)
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)
include(cmake/FerryKernels.cmake)

add_subdirectory(src)
if(FERRY_PROGRAMS)
  foreach(part src/base src/check examples/common examples/sobel examples/reduce examples/mapped
               examples/volume examples/frei0r src/cli)
    add_subdirectory(${part})
  endforeach()
endif()
if(FERRY_PROGRAMS AND FERRY_TESTS)
  enable_testing()
  foreach(part support stand_in api stress guest failure volume programs adoption check)
    add_subdirectory(tests/${part})
  endforeach()
endif()
include(cmake/Install.cmake)
