add_library(ferry_api_helpers STATIC mirror.c native.c twins.c)
target_link_libraries(ferry_api_helpers PUBLIC ferry_test_support ferry ${CMAKE_DL_LIBS})
target_compile_definitions(ferry_api_helpers INTERFACE FERRY_EXPECTED_VERSION="${PROJECT_VERSION}")
ferry_add_kernels(ferry_api_helpers portable.kernel.c)

if(FERRY_CUDA)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/native)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/native.cu)
  add_custom_command(
    OUTPUT ${stem}.ptx ${stem}.cubin ${stem}.fatbin
    COMMAND ${FERRY_NVCC} -ptx -arch=compute_75 -o ${stem}.ptx ${source}
    COMMAND ${FERRY_NVCC} -cubin -arch=sm_90 -o ${stem}.cubin ${stem}.ptx
    COMMAND ${FERRY_NVCC} -fatbin -arch=compute_75 -code=compute_75,sm_90 -o ${stem}.fatbin
            ${stem}.ptx
    DEPENDS native.cu VERBATIM)
  set_source_files_properties(native.c PROPERTIES OBJECT_DEPENDS ${stem}.ptx
                                                  COMPILE_DEFINITIONS NATIVE_IMAGES="${stem}")
endif()

# One program, because opening a GPU takes seconds.
ferry_add_device_test(api
  SOURCES batch.c buffers.c copy.c cuda_kernels.c deadlocks.c devices.c errors.c fill.c footprint.c
          handles.c host_buffers.c launch.c mistakes.c ordering.c pipeline.c pools.c portable.c
          queues.c threads.c transfer.c worker.c
  LIBRARIES ferry_api_helpers ON cpu stand_in mixed gpu TIMEOUT 900)

add_executable(test_api_faults faults.c)
target_link_libraries(test_api_faults PRIVATE ferry_api_helpers)
function(add_fault_test how kernel)
  ferry_run_on_devices(api_fault_${how} COMMAND test_api_faults ${how} ON stand_in gpu
                       ENVIRONMENT FERRY_STAND_IN=fault=${kernel} ${FERRY_LIGHT_CONTEXTS} ${ARGN})
endfunction()
add_fault_test(portable poke)
add_fault_test(batch poke FERRY_TEST_DEVICES=cuda:0,cuda:0)
add_fault_test(cuda poke_natively FERRY_TEST_DEVICES=cuda:0,cuda:0)

add_executable(test_range_map range_map.c)
target_link_libraries(test_range_map PRIVATE ferry_base ferry_test_support ferry)
add_test(NAME range_map COMMAND test_range_map)
set_tests_properties(range_map PROPERTIES TIMEOUT 120)
