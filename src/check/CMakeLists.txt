find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

# The model and the rules, which run inside a checked process and in a replay.
add_library(ferry_check_core STATIC
  model/containers.c model/graphs.c model/launch.c model/memory.c model/objects.c model/order.c
  model/region.c model/signature.c model/streams.c model/work.c
  rules/captures.c rules/checker.c rules/contexts.c rules/copies.c rules/failures.c rules/faults.c
  rules/finding.c rules/flow.c rules/host.c rules/lifetime.c rules/process.c rules/races.c
  rules/units.c rules/verdicts.c
  report/messages.c report/places.c report/recording.c
)
target_link_libraries(ferry_check_core PUBLIC ferry_base PkgConfig::JANSSON)

add_library(ferry_check_command STATIC
  ../cli/check.c report/lines.c report/replay.c report/report.c report/run.c report/suppressions.c
)
target_link_libraries(ferry_check_command PUBLIC ferry_check_core)
file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE report/run.c PROPERTY
             COMPILE_DEFINITIONS FERRY_LIBRARIES_FROM_PROGRAMS="${libraries_from_programs}")
set_target_properties(ferry_check_core ferry_check_command PROPERTIES C_VISIBILITY_PRESET hidden)

if(NOT FERRY_CUDA)
  return()
endif()
if(NOT TARGET CUDA::cupti)
  message(STATUS "ferry: the CUDA toolkit has no CUPTI, so `ferry check` can only replay")
  return()
endif()

# The driver loads this into the program, through CUDA_INJECTION64_PATH.
add_library(ferry_check_injected MODULE
  capture/callbacks.c capture/copies.c capture/crashes.c capture/forks.c capture/graphs.c
  capture/guards.c capture/host.c capture/launches.c capture/memory.c capture/progress.c
  capture/routes.c capture/session.c capture/spare_stack.c capture/stacks.c capture/streams.c
  capture/symbols.c
)
# These run on a program's signal stack, which has no room for lazy binding. One holds assembly.
set_property(SOURCE capture/crashes.c capture/spare_stack.c PROPERTY COMPILE_OPTIONS -fno-plt -fno-lto)
# Distributions keep libbacktrace among a GCC's own files, which need not be this compiler's.
find_library(FERRY_BACKTRACE_LIBRARY backtrace PATHS /usr/lib/gcc/*/* REQUIRED)
find_path(FERRY_BACKTRACE_INCLUDE_DIR backtrace.h PATHS /usr/lib/gcc/*/*/include REQUIRED)
set_property(SOURCE capture/symbols.c PROPERTY
             COMPILE_OPTIONS -idirafter${FERRY_BACKTRACE_INCLUDE_DIR})
target_link_libraries(ferry_check_injected PRIVATE ferry_check_core CUDA::cupti CUDA::cuda_driver
                                                   ${FERRY_BACKTRACE_LIBRARY} supc++)
target_link_options(ferry_check_injected PRIVATE LINKER:-z,nodelete LINKER:--exclude-libs,ALL)
get_filename_component(cupti_folder ${CUDA_cupti_LIBRARY} DIRECTORY)
# Only CUPTI's folder: the one with the toolkit's stub of the driver must never be searched.
set_target_properties(ferry_check_injected PROPERTIES OUTPUT_NAME ferry-check C_VISIBILITY_PRESET hidden
                      INSTALL_RPATH ${cupti_folder} BUILD_WITH_INSTALL_RPATH ON)

# It stands in front of malloc, where no sanitizer's runtime can be.
add_library(ferry_check_preload MODULE capture/blocks.c capture/preload.c)
target_include_directories(ferry_check_preload PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ferry_check_preload PRIVATE
                       -O2 -fno-sanitize=all -fno-builtin -fno-omit-frame-pointer)
target_link_options(ferry_check_preload PRIVATE -fno-sanitize=all)
target_link_libraries(ferry_check_preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ferry_check_preload PROPERTIES OUTPUT_NAME ferry-check-preload
                      C_VISIBILITY_PRESET hidden)

# Each launch passes through most files of the one, and each malloc through both of the other.
include(CheckIPOSupported)
check_ipo_supported(RESULT can_inline_across_files LANGUAGES C)
if(can_inline_across_files AND NOT FERRY_SANITIZE AND NOT FERRY_COVERAGE)
  # The property for this adds a flag that clang-tidy refuses.
  foreach(library ferry_check_injected ferry_check_preload)
    target_compile_options(${library} PRIVATE -flto=auto)
    target_link_options(${library} PRIVATE -flto=auto)
  endforeach()
endif()

add_dependencies(ferry_check_command ferry_check_injected ferry_check_preload)
install(TARGETS ferry_check_injected ferry_check_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
