if(PROJECT_IS_TOP_LEVEL)
  add_executable(generate generate.cpp)
  ingot_configure_target(generate)
  target_link_libraries(generate PRIVATE Ingot::ingot)

  add_subdirectory(histogram)
  ingot_configure_target(histogram)
endif()
