if(NOT TARGET ferry_cli)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

foreach(name parts parsers)
  add_executable(test_check_${name} ${name}.c)
  target_link_libraries(test_check_${name} PRIVATE ferry_check_command PkgConfig::CMOCKA)
  add_test(NAME check.${name} COMMAND test_check_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(check.${name} PROPERTIES TIMEOUT 120)
endforeach()

# add_check_test(<name> <pytest's arguments>...)
function(add_check_test name)
  add_test(NAME check.${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${ARGN})
  set(environment FERRY_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} FERRY_SANITIZE=${FERRY_SANITIZE}
                  PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
  # Some scenarios crash on purpose, and a fault on a guard page is not an asynchronous signal.
  list(APPEND environment ASAN_OPTIONS=handle_segv=0
                          TSAN_OPTIONS=handle_segv=0:report_signal_unsafe=0)
  set_tests_properties(check.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600
                                                SKIP_RETURN_CODE 77)
endfunction()

add_check_test(command test_command.py)
add_check_test(rules test_rules.py)
if(NOT TARGET ferry_check_injected)
  return()
endif()
add_check_test(capture test_capture.py)
add_check_test(programs.gpu test_gpu.py -k test_program)
add_check_test(frameworks.gpu test_gpu.py -k test_framework)
add_check_test(cost.gpu test_gpu.py -k test_cost -s)
set_tests_properties(check.programs.gpu check.frameworks.gpu check.cost.gpu PROPERTIES LABELS gpu)
set_tests_properties(check.cost.gpu PROPERTIES RUN_SERIAL ON)

# ferry's own GPU tests, again under the checker. Those that are heavy already are left out.
foreach(part api stress guest failure volume programs adoption)
  get_directory_property(tests DIRECTORY ../${part} TESTS)
  list(FILTER tests INCLUDE REGEX "[.]gpu$")
  list(FILTER tests EXCLUDE REGEX "^huge|^load|on_one_core")
  foreach(test IN LISTS tests)
    add_check_test(own.${test} test_own.py)
    set_property(TEST check.own.${test} APPEND PROPERTY ENVIRONMENT FERRY_OWN_TEST=${test}
                 FERRY_OWN_FOLDER=${PROJECT_BINARY_DIR}/tests/${part} CTEST=${CMAKE_CTEST_COMMAND})
    set_tests_properties(check.own.${test} PROPERTIES LABELS gpu-heavy)
  endforeach()
endforeach()

# The tests look for exact lines, which optimization would merge.
string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
set(CMAKE_CUDA_FLAGS_${configuration} "-O0 -g")

add_library(check_mock_driver SHARED mock/driver.c)
target_include_directories(check_mock_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(check_mock_driver PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(check_mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)

add_library(check_mock_library SHARED mock/library.c)
target_compile_options(check_mock_library PRIVATE -g0 -fno-plt)
target_link_libraries(check_mock_library PUBLIC check_mock_driver)
set_target_properties(check_mock_library PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)

add_executable(check_scenarios mock/process.c mock/scenarios.c mock/spellings.c)
target_compile_options(check_scenarios PRIVATE -O0 -g -U_FORTIFY_SOURCE)
target_link_libraries(check_scenarios PRIVATE check_mock_library Threads::Threads)

add_executable(check_cases programs/cases.cu programs/copies.cu programs/failures.cu
                           programs/handles.cu programs/races.cu)
target_link_libraries(check_cases PRIVATE CUDA::cuda_driver Threads::Threads)
# A search path would lead to the toolkit's stub of the driver.
set_target_properties(check_cases PROPERTIES SKIP_BUILD_RPATH ON)
