if(NOT INGOT_INSTALL)
  return()
endif()

if(TARGET ingot_cli)
  set(program $<TARGET_FILE:ingot_cli>)
endif()
set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings-$<CONFIG>.cmake)
file(GENERATE OUTPUT ${settings} CONTENT "
set(SOURCE [[${PROJECT_SOURCE_DIR}]])
set(BUILD [[${PROJECT_BINARY_DIR}]])
set(BUILD_CACHE [[${INGOT_BUILD_CACHE}]])
set(BUILT_PROGRAM [[${program}]])
set(VERSION ${PROJECT_VERSION})
set(CONFIG [[$<CONFIG>]])
set(GENERATOR [[${CMAKE_GENERATOR}]])
set(COMPILER [[${CMAKE_CXX_COMPILER}]])
set(FLAGS [[${CMAKE_CXX_FLAGS}]])
set(WERROR ${INGOT_WERROR})
set(BINDIR [[${CMAKE_INSTALL_BINDIR}]])
set(LIBDIR [[${CMAKE_INSTALL_LIBDIR}]])
set(STATIC $<BOOL:${static_libraries}>)
set(SHARED $<BOOL:${shared_libraries}>)
set(MODELS ${INGOT_MODELS})
set(OPENCL ${tests_use_opencl})
")

function(add_package_test name script)
  add_test(NAME Package.${name}
           COMMAND ${CMAKE_COMMAND} -DSETTINGS=${settings} -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
  set_tests_properties(Package.${name} PROPERTIES LABELS package ${ARGN})
endfunction()

# Installing and packing both write the build folder's install manifest.
add_package_test(ServesAProjectFromAMovedPrefix install_and_use RESOURCE_LOCK install)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(files ${static_libraries} ${shared_libraries})
  if(tests_are_sanitized)  # A sanitizer adds symbols of its own to the objects.
    set(files ${shared_libraries})
  endif()
  list(TRANSFORM files REPLACE ".+" "$<TARGET_FILE:\\0>")
  add_test(NAME Package.DefinesSymbolsInItsNamespaceAlone
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DLIBRARIES=${files}" -P ${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake)
  set_tests_properties(Package.DefinesSymbolsInItsNamespaceAlone PROPERTIES LABELS package)
endif()

# For the ci preset. Without ccache the program names its sources by their full paths, and a second build is too slow.
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES CCACHE_BASEDIR AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND INGOT_MODELS
   AND INGOT_DOWNLOADS AND INGOT_SHARED_TOO AND NOT tests_are_sanitized)
  add_package_test(FilesAreWholeAndRunWhereTheyAreUnpacked packages RESOURCE_LOCK install)
  add_package_test(ServesAProjectThatFetchesIt fetch_content TIMEOUT 1800 COST 1000)
endif()

if(TARGET ingot_cli AND INGOT_HAS_CUDA AND NOT tests_are_sanitized)
  add_test(NAME Package.OfTheGpuCheckStartsAndIsUnder50Megabytes
           COMMAND python3 ${PROJECT_SOURCE_DIR}/bench/gpu_check/pack.py $<TARGET_FILE:ingot_cli>
                   ${CMAKE_CURRENT_BINARY_DIR}/gpu-check)
  set_tests_properties(Package.OfTheGpuCheckStartsAndIsUnder50Megabytes PROPERTIES LABELS package)
endif()
