# Builds and runs the code samples of the README and the docs. samples.py has the rules.

function(add_sample name source)
  add_executable(sample-${name} ${source})
  target_link_libraries(sample-${name} PRIVATE ferry m $<TARGET_NAME_IF_EXISTS:ferry_dlpack>)
  ferry_add_kernels(sample-${name} ${ARGN})
  # The oldest standards that the headers and their macros promise.
  set_target_properties(sample-${name} PROPERTIES C_STANDARD 11 CXX_STANDARD 17 CUDA_STANDARD 17
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/samples)
endfunction()

# These are built by a test, so that a slip in the docs fails a test and not the build.
add_custom_target(samples)
add_plain_test(sample.build
               COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target samples --parallel 2)
set_tests_properties(sample.build PROPERTIES FIXTURES_SETUP samples RUN_SERIAL ON)

function(add_c_sample name source)
  file(STRINGS ${source} needs_dlpack REGEX "ferry/dlpack.h")
  if(needs_dlpack AND NOT TARGET ferry_dlpack)
    add_skipped_test(sample.${name} "no DLPack header")
    return()
  endif()
  add_sample(${ARGV})
  set_target_properties(sample-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(samples sample-${name})

  set(tests sample.${name}.cpu)
  ferry_run_on_devices(sample.${name} COMMAND sample-${name} ON cpu ENVIRONMENT FERRY_DEVICES=cpu)
  if(TARGET ferry_stand_in)
    list(APPEND tests sample.${name}.stand_in)
    ferry_run_on_devices(sample.${name} COMMAND sample-${name} ON stand_in
                         ENVIRONMENT FERRY_DEVICES=cuda)
  endif()
  set_tests_properties(${tests} PROPERTIES FIXTURES_REQUIRED samples)
endfunction()

function(add_cpp_sample)
  add_c_sample(${ARGV})
endfunction()

function(add_cuda_sample name)
  if(FERRY_CUDA)
    add_sample(${ARGV})
    ferry_run_on_devices(sample.${name} COMMAND sample-${name} ON gpu)
  endif()
endfunction()

# Running one takes PyTorch and a GPU, so test_python_frameworks.py does that.
function(add_python_sample name script)
  add_plain_test(sample.${name} COMMAND ${Python3_EXECUTABLE} -m py_compile ${script})
endfunction()

function(add_unknown_sample name language)
  add_plain_test(sample.${name} COMMAND sh -c "echo 'no way to test ${language}' && false")
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# Its blocks are declarations out of the headers.
list(REMOVE_ITEM pages ${PROJECT_SOURCE_DIR}/docs/api.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS samples.py ${pages})
execute_process(COMMAND ${Python3_EXECUTABLE} ${here}/samples.py ${CMAKE_CURRENT_BINARY_DIR}/samples
                        ${pages} COMMAND_ERROR_IS_FATAL ANY)
include(${CMAKE_CURRENT_BINARY_DIR}/samples/samples.cmake)
