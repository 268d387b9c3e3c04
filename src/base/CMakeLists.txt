# The part of base/ that the checker shares with libferry. It is compiled again because the
# shared library hides it, and the static one would give `ferry` a second copy of the whole API.
add_library(ferry_base OBJECT
  os.c
  range_map.c
)
target_include_directories(ferry_base PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ferry_base PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(ferry_base PROPERTIES C_VISIBILITY_PRESET hidden)
