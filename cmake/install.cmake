include(CMakePackageConfigHelpers)

set(targets ingot_runtime)
if(TARGET ingot)
  list(APPEND targets ingot)
endif()
install(TARGETS ${targets} EXPORT IngotTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ingot TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET ingot_cli)
  install(TARGETS ingot_cli)
  list(APPEND targets ingot_cli)
endif()

# Shared libraries are found relative to what loads them, so that the prefix can be anywhere, and can move.
if(BUILD_SHARED_LIBS)
  set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${targets} APPEND PROPERTY INSTALL_RPATH ${origin} ${origin}/${bin_to_lib})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Ingot)
configure_file(cmake/IngotConfig.cmake.in IngotConfig.cmake @ONLY)
write_basic_package_version_file(IngotConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT IngotTargets NAMESPACE Ingot:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/IngotConfig.cmake ${PROJECT_BINARY_DIR}/IngotConfigVersion.cmake
              cmake/IngotKernels.cmake cmake/IngotEmbedKernel.cmake
        DESTINATION ${package_folder})
