if(PROJECT_IS_TOP_LEVEL)
  foreach(name IN ITEMS ask_folder generate)
    add_executable(${name} ${name}.cpp)
    ingot_configure_target(${name})
    target_link_libraries(${name} PRIVATE Ingot::ingot)
  endforeach()

  add_subdirectory(histogram)
  ingot_configure_target(histogram)

  add_subdirectory(variant)
  ingot_configure_target(variant)

  add_subdirectory(hybrid)
  ingot_configure_target(hybrid)

  add_subdirectory(heat)
  ingot_configure_target(heat)

  add_subdirectory(worker)
  ingot_configure_target(worker)

  find_package(ZLIB)
  if(ZLIB_FOUND)
    add_executable(fashion_mnist fashion_mnist.cpp)
    ingot_configure_target(fashion_mnist)
    target_link_libraries(fashion_mnist PRIVATE Ingot::ingot ZLIB::ZLIB)
  endif()
endif()
