# The package `ferry`. pip builds this folder as a project; the tests build it into <build>/python.
cmake_minimum_required(VERSION 4.4)
if(SKBUILD)
  project(ferry_python LANGUAGES C)
  add_subdirectory(.. library EXCLUDE_FROM_ALL)
  if(NOT FERRY_NVCC)
    message(FATAL_ERROR "Building ferry's wheel needs the CUDA toolkit, 12.4 or later. "
                        "If it is installed, set CUDAToolkit_ROOT to its folder.")
  endif()
  find_package(CUDAToolkit REQUIRED)
  find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  include(../cmake/DLPack.cmake)
endif()

set(package ${PROJECT_BINARY_DIR}/python/ferry)
add_library(ferry_python MODULE src/array.c src/copy.c src/drop_in.c src/module.c src/site.c)
target_include_directories(ferry_python SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(ferry_python PRIVATE ferry_static ferry_dlpack Python3::Module
                                           ${CMAKE_DL_LIBS})
# The stable ABI has had the buffer protocol since 3.11.
target_compile_definitions(ferry_python PRIVATE Py_LIMITED_API=0x030b0000)
target_link_options(ferry_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(ferry_python PROPERTIES OUTPUT_NAME _native PREFIX "" SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${package})

if(SKBUILD)
  install(TARGETS ferry_python DESTINATION ferry)
else()
  configure_file(ferry/__init__.py ${package}/__init__.py COPYONLY)
endif()
