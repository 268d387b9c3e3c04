# libferry, shared and static.

set(sources
  base/crew.c
  base/error.c
  base/intern.c
  base/mover.c
  base/object.c
  base/os.c
  base/process.c
  base/range_map.c
  base/stream_copy.c
  base/strided.c
  base/waits.c
  backend/cpu/cpu.c
  backend/cpu/stream.c
  transfer/pinned.c
  transfer/ring.c
  transfer/staging.c
  transfer/transfer.c
  core/access.c
  core/batch.c
  core/batch_plan.c
  core/batch_step.c
  core/box.c
  core/buffer.c
  core/call.c
  core/claims.c
  core/contents.c
  core/copy.c
  core/device.c
  core/device_names.c
  core/drop_in.c
  core/fault.c
  core/fill.c
  core/host_range.c
  core/kernel.c
  core/lane.c
  core/lane_set.c
  core/launch.c
  core/ledger.c
  core/pool.c
  core/queue.c
  core/resources.c
  core/section.c
  core/shape.c
  core/sides.c
  core/spoil.c
  core/submission.c
  core/texture.c
  core/trace.c
  core/trace_file.c
  core/trace_nvtx.c
  core/trace_work.c
  core/words.c
  core/worker.c
  core/wrap.c
  split/bricks.c
  split/bricks_plan.c
  split/bricks_upload.c
  split/pipeline.c
  split/pipeline_station.c
)
if(FERRY_CUDA)
  list(APPEND sources
    backend/cuda/command.c
    backend/cuda/context.c
    backend/cuda/cuda.c
    backend/cuda/driver.c
    backend/cuda/module.c
    backend/cuda/native.c
    backend/cuda/texture.c
  )
else()
  list(APPEND sources backend/no_cuda.c)
endif()
# The table's signatures are shared, and this back end needs few of their parameters.
set_source_files_properties(backend/cpu/cpu.c backend/cpu/stream.c
                            PROPERTIES COMPILE_OPTIONS -Wno-unused-parameter)

add_library(ferry SHARED ${sources})
add_library(ferry_static STATIC ${sources})
foreach(library ferry ferry_static)
  add_library(ferry::${library} ALIAS ${library})
  ferry_add_kernels(${library} core/fill.kernel.c)
  target_include_directories(${library}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Headers only: the driver is loaded at run time.
  target_include_directories(${library} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(${library} PRIVATE FERRY_VERSION="${PROJECT_VERSION}")
  # Portable kernels use <math.h>.
  target_link_libraries(${library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} INTERFACE m)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ferry C_VISIBILITY_PRESET hidden)
endforeach()

# The static library compiles the same files, which the linter should see only once.
set_target_properties(ferry PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(ferry PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Binding its own calls to itself keeps a plug-in's static copy and this one apart.
target_link_options(ferry PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)

# A launch passes through a dozen files. An archive is left plain, for any linker to take.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
if(can_inline_across_files AND NOT FERRY_SANITIZE AND NOT FERRY_COVERAGE)
  set_target_properties(ferry PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
endif()
