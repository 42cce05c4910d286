# The package is put together in this build folder, where the tests import it. A wheel gets the component `python`.
if(NOT SKBUILD)
  find_program(INGOT_PYTHON python3 REQUIRED)
  set(requirements ${PROJECT_SOURCE_DIR}/tests/requirements.txt)
  execute_process(COMMAND ${INGOT_PYTHON} ${PROJECT_SOURCE_DIR}/tests/support/pinned_python.py ${requirements}
                  OUTPUT_VARIABLE Python_EXECUTABLE OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${requirements})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# With nanobind's backend as a package of its own, the stable ABI reaches back to the Python 3.11 of Debian 12.
nanobind_add_module(ingot_python BACKEND_MODULE nanobind_backend BACKEND_PYPI nanobind_backend
                    STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS PROTECT_STACK
  native/calls.cpp native/devices.cpp native/dlpack.cpp native/errors.cpp native/generation.cpp native/kernels.cpp
  native/loading.cpp native/module.cpp native/tensors.cpp native/training.cpp)
ingot_configure_target(ingot_python)
target_link_libraries(ingot_python PRIVATE Ingot::ingot)
set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)
set_target_properties(ingot_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

if(NOT SKBUILD)
  file(MAKE_DIRECTORY ${package})
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ingot ingot/*.py*)
  foreach(file IN LISTS files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ingot/${file} ${package}/${file} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin ${package}/bin SYMBOLIC)
  return()
endif()

# The module and the program share one copy of the libraries.
set(origin $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set_property(TARGET ingot_python PROPERTY INSTALL_RPATH ${origin}/lib)
set_property(TARGET ingot_cli PROPERTY INSTALL_RPATH ${origin}/../lib)
set_property(TARGET ${libraries} PROPERTY INSTALL_RPATH ${origin})
install(TARGETS ingot_python LIBRARY DESTINATION ingot COMPONENT python)
install(TARGETS ingot_cli RUNTIME DESTINATION ingot/bin COMPONENT python)
install(TARGETS ${libraries} LIBRARY DESTINATION ingot/lib COMPONENT python NAMELINK_SKIP)
