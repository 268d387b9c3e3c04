option(FERRY_MPI "Build ferry-volume with MPI where it is installed" ON)

# The ray caster alone, which the benchmark and the tests use too. Link ferry after it.
add_library(ferry_volume_caster STATIC camera.c layer.c)
target_include_directories(ferry_volume_caster PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry_volume_caster PUBLIC m)
ferry_add_kernels(ferry_volume_caster volume.kernel.c)

find_path(TEEM_INCLUDE_DIR teem/nrrd.h)
find_library(TEEM_LIBRARY teem)
if(NOT TEEM_INCLUDE_DIR OR NOT TEEM_LIBRARY)
  message(STATUS "ferry: no teem (libteem-dev), so ferry-volume is left out")
  return()
endif()

find_package(ZLIB 1.2.9 REQUIRED)
add_executable(ferry-volume fleet.c geometry.c levels.c main.c options.c render.c scan.c)
target_include_directories(ferry-volume SYSTEM PRIVATE ${TEEM_INCLUDE_DIR})
target_link_libraries(ferry-volume PRIVATE ferry_volume_caster ferry_examples_common ferry
                                           ${TEEM_LIBRARY} ZLIB::ZLIB)
# Vectorizes the loops over every sample, which have comparisons in them.
set_source_files_properties(levels.c scan.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

if(FERRY_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(FERRY_MPI AND MPI_C_FOUND)
  target_sources(ferry-volume PRIVATE ranks_mpi.c)
  target_link_libraries(ferry-volume PRIVATE MPI::MPI_C)
  set_target_properties(ferry-volume PROPERTIES FERRY_MPIEXEC ${MPIEXEC_EXECUTABLE})
else()
  message(STATUS "ferry: ferry-volume is built without MPI, for one machine")
  target_sources(ferry-volume PRIVATE ranks_alone.c)
endif()
