find_package(OpenMP REQUIRED COMPONENTS C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson>=2.13)

add_executable(ferry_cli
  main.c
  info.c
  bench/harness/child.c
  bench/harness/measure.c
  bench/harness/memory.c
  bench/harness/output.c
  bench/harness/session.c
  bench/harness/table.c
  bench/harness/threads.c
  bench/cpu_sobel.c
  bench/footprint.c
  bench/frames.c
  bench/groups.c
  bench/slices.c
  bench/worker.c
)
ferry_add_kernels(ferry_cli bench/step.kernel.c)
set_target_properties(ferry_cli PROPERTIES OUTPUT_NAME ferry)
target_include_directories(ferry_cli PRIVATE . bench)
target_link_libraries(ferry_cli PRIVATE ferry_check_command ferry_sobel_filter ferry_examples_common
                      ferry PkgConfig::jansson OpenMP::OpenMP_C Threads::Threads
                      ${CMAKE_DL_LIBS} m)
set_source_files_properties(bench/cpu_sobel.c bench/volume.c PROPERTIES COMPILE_OPTIONS -O3)

# The runtime is linked statically and loads the driver itself, so the program starts without one.
if(FERRY_CUDA)
  add_library(ferry_sobel_plain STATIC bench/sobel_plain.cu)
  target_include_directories(ferry_sobel_plain PUBLIC bench
                             PRIVATE ${PROJECT_SOURCE_DIR}/examples/sobel)
  target_link_libraries(ferry_sobel_plain PUBLIC CUDA::cudart_static)

  target_sources(ferry_cli PRIVATE
    bench/allocate.c
    bench/chains.c
    bench/gpu.c
    bench/launch.c
    bench/process.c
    bench/sobel.c
    bench/step_plain.cu
    bench/sum.c
    bench/sum_plain.cu
    bench/transfer.c
    bench/volume.c
    bench/volume_frame.c
    bench/volume_plain.cu
    bench/volume_upload.c
    bench/wide/calls.c
    bench/wide/cpp.cpp
    bench/wide/crowds.c
    bench/wide/launches.c
    bench/wide/moves.c
    bench/wide/queries.c
    bench/wide/sides.c
    bench/wide/wide.c
  )
  target_compile_definitions(ferry_cli PRIVATE HAVE_CUDA)
  target_link_libraries(ferry_cli PRIVATE ferry_reducer ferry_sobel_plain ferry_volume_caster)
  include(bench/plugin.cmake)
endif()
