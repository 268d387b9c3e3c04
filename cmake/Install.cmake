# What `cmake --install` and `cpack` ship. Nothing in it names the prefix, so it can be moved.

option(FERRY_INSTALL "Generate ferry's install rules" ${PROJECT_IS_TOP_LEVEL})
if(NOT FERRY_INSTALL)
  return()
endif()

include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/package)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ferry)

install(TARGETS ferry ferry_static EXPORT ferry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ferry TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC PATTERN "*.1" EXCLUDE)

install(EXPORT ferry NAMESPACE ferry:: FILE ferry-targets.cmake DESTINATION ${config_folder})
configure_file(cmake/ferry-config.cmake.in ${generated}/ferry-config.cmake @ONLY)
write_basic_package_version_file(${generated}/ferry-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/ferry-config.cmake ${generated}/ferry-config-version.cmake
              cmake/FerryKernels.cmake DESTINATION ${config_folder})

file(RELATIVE_PATH headers_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ferry.pc.in ${generated}/ferry.pc @ONLY)
install(FILES ${generated}/ferry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(FERRY_PROGRAMS)
  file(RELATIVE_PATH libraries_from_programs ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_LIBDIR})
  foreach(program ferry_cli ferry-scene ferry-sobel ferry-reduce ferry-mapped ferry-volume)
    if(TARGET ${program})
      set_property(TARGET ${program} APPEND PROPERTY INSTALL_RPATH
                   $ORIGIN/${libraries_from_programs})
      install(TARGETS ${program})
    endif()
  endforeach()
  if(TARGET ferry_sobel_plugin)
    install(TARGETS ferry_sobel_plugin DESTINATION ${CMAKE_INSTALL_LIBDIR}/frei0r-1)
  endif()
  install(FILES docs/ferry.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "the ferry authors")
  set(CPACK_PACKAGE_DESCRIPTION
      "A C library that rules out the common host-side mistakes of CUDA, with its
headers and examples, and a checker that finds those mistakes in any program.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION devel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  if(TARGET ferry_check_injected)
    # The checker links the driver, which dpkg-shlibdeps must find although no package is named.
    file(CREATE_LINK ${CUDA_cuda_driver_LIBRARY} ${generated}/libcuda.so.1 SYMBOLIC)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${generated})
  endif()
  include(CPack)
endif()
