find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
include(${PROJECT_SOURCE_DIR}/cmake/DLPack.cmake)
set(pytest ${Python3_EXECUTABLE} -B -m pytest -q)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

# A test that needs no device.
function(add_plain_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "LABEL" "COMMAND;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${arg_ENVIRONMENT}" LABELS "${arg_LABEL}"
                                          TIMEOUT 1200 SKIP_RETURN_CODE 77)
endfunction()

function(add_skipped_test name reason)
  add_plain_test(${name} COMMAND sh -c "echo 'skipped: ${reason}' && exit 77")
endfunction()

if(FERRY_CUDA)
  get_filename_component(cuda_include ${FERRY_NVCC}/../../include ABSOLUTE)
endif()
if(TARGET ferry_dlpack)
  set(dlpack_include ${FERRY_DLPACK_INCLUDE_DIR})
endif()
set(tools CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CUDA_INCLUDE=${cuda_include}
          DLPACK_INCLUDE=${dlpack_include})

# C++

ferry_add_device_test(cpp SOURCES cpp.cpp)
if(FERRY_CUDA)
  ferry_add_device_test(global SOURCES global.cu ON gpu)
  add_plain_test(cpp_misuse COMMAND ${pytest} ${here}/test_cpp_misuse.py ENVIRONMENT ${tools})
endif()

# DLPack and Python

if(NOT TARGET ferry_dlpack)
  add_skipped_test(dlpack "no DLPack header: pip install apache-tvm-ffi")
else()
  ferry_add_device_test(dlpack SOURCES dlpack.c LIBRARIES ferry ferry_dlpack)
  add_library(dlpack_peer MODULE dlpack_peer.c)
  target_link_libraries(dlpack_peer PRIVATE ferry ferry_dlpack)
  set(peer DLPACK_PEER=$<TARGET_FILE:dlpack_peer>)
  if(NOT FERRY_SANITIZE)
    add_plain_test(dlpack_numpy COMMAND ${pytest} ${here}/test_dlpack_numpy.py ENVIRONMENT ${peer})
  endif()
endif()

if(NOT FERRY_CUDA OR NOT TARGET ferry_dlpack OR NOT TARGET Python3::Module)
  add_skipped_test(python "it needs the CUDA toolkit, and the headers of Python and DLPack")
elseif(NOT FERRY_SANITIZE STREQUAL thread)
  add_subdirectory(${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/python/build)
  set(package PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  if(FERRY_SANITIZE MATCHES address)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND package LD_PRELOAD=${asan} ASAN_OPTIONS=detect_leaks=0)
  endif()
  ferry_run_on_devices(python COMMAND ${pytest} ${here}/test_python.py ON stand_in gpu
                       ENVIRONMENT ${package})
  # The samples of the docs are among these, so that PyTorch is imported once.
  ferry_run_on_devices(python_frameworks COMMAND ${pytest} ${here}/test_python_frameworks.py ON gpu
                       ENVIRONMENT ${package} ${peer} PYTORCH_ALLOC_CONF=expandable_segments:True)
endif()

# The plug-in. Its hosts are not built with sanitizers, and so cannot load one that is.

if(NOT TARGET ferry_sobel_plugin)
  add_skipped_test(frei0r "the plug-in was not built")
elseif(NOT FERRY_SANITIZE)
  ferry_run_on_devices(frei0r COMMAND ${pytest} ${here}/test_frei0r.py
                       ENVIRONMENT PLUGIN=$<TARGET_FILE:ferry_sobel_plugin>
                                   PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs
                                   FERRY_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                                   ${FERRY_LIGHT_CONTEXTS})
endif()

# Tracing

add_executable(traced traced.c)
target_link_libraries(traced PRIVATE ferry_test_support ferry)
set(traced TRACED=$<TARGET_FILE:traced>)
if(FERRY_CUDA)
  add_library(nvtx_listener MODULE nvtx_listener.c)
  target_include_directories(nvtx_listener SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  list(APPEND traced NVTX_LISTENER=$<TARGET_FILE:nvtx_listener>)
endif()
ferry_run_on_devices(trace COMMAND ${pytest} ${here}/test_trace.py
                     ENVIRONMENT ${traced} ${FERRY_LIGHT_CONTEXTS})

# Headers, packages and docs

add_plain_test(api_reference
               COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/api_reference.py --check)
if(NOT FERRY_SANITIZE)
  add_plain_test(headers COMMAND ${pytest} ${here}/test_headers.py
                 ENVIRONMENT ${tools} SHARED=$<TARGET_FILE:ferry> STATIC=$<TARGET_FILE:ferry_static>)
endif()
if(FERRY_PROGRAMS AND NOT FERRY_SANITIZE)
  set(build BUILD=${PROJECT_BINARY_DIR} NVCC=${FERRY_NVCC})
  if(TARGET ferry_stand_in)
    list(APPEND build STAND_IN=$<TARGET_FILE_DIR:ferry_stand_in>)
  endif()
  add_plain_test(packages COMMAND ${pytest} ${here}/test_packages.py ENVIRONMENT ${build}
                 LABEL packaging)
endif()
include(Samples.cmake)
