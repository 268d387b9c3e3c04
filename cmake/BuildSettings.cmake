# Settings shared by every target of this project, and kept from projects that include it.

if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "ferry needs GCC 16 or later, and ${CMAKE_C_COMPILER} is "
                      "${CMAKE_C_COMPILER_VERSION}. Name another with CC and CXX.")
endif()

# The public headers keep to C11 and C++17, for nvcc and the older compilers that it drives.
set(CMAKE_C_STANDARD 23)
string(PREPEND CMAKE_C_FLAGS "-std=gnu23 ") # CMake omits GCC's default, which clang's tools need
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20) # nvcc's newest
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(Threads REQUIRED)

if(FERRY_CUDA)
  find_package(CUDAToolkit 12.4 QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(STATUS "ferry: no CUDA toolkit 12.4 or later, so this build has the CPU device only")
    set(FERRY_CUDA OFF)
  endif()
endif()

# A cache entry, so that ferry_add_kernels sees it from a project that includes this one.
if(FERRY_CUDA)
  set(FERRY_NVCC ${CUDAToolkit_NVCC_EXECUTABLE} CACHE INTERNAL "")
else()
  set(FERRY_NVCC "" CACHE INTERNAL "")
endif()

# Baselines and tests are written in CUDA; the library is not.
if(FERRY_CUDA AND (FERRY_PROGRAMS OR FERRY_TESTS))
  set(CMAKE_CUDA_COMPILER ${FERRY_NVCC} CACHE FILEPATH "CUDA compiler")
  set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "GPUs for baselines and tests")
  enable_language(CUDA)
endif()

set(ferry_flags -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wno-missing-field-initializers
                -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(FERRY_WERROR)
  list(APPEND ferry_flags -Werror)
endif()
if(FERRY_SANITIZE)
  list(APPEND ferry_flags -fsanitize=${FERRY_SANITIZE} -fno-sanitize-recover=all
                          -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FERRY_SANITIZE})
endif()
if(FERRY_COVERAGE)
  list(APPEND ferry_flags --coverage -fprofile-update=atomic)
  add_link_options(--coverage LINKER:--exclude-libs,libgcov.a)
endif()
if(FERRY_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${ferry_flags}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes>")
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
