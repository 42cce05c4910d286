find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

set(environment INGOT_PROGRAM=$<TARGET_FILE:ingot_cli>
                PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/server)
if(TARGET cuda_stand_in)
  list(APPEND environment ON_CUDA_STAND_IN=${PROJECT_BINARY_DIR}/bin/on-cuda-stand-in)
endif()

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME Python.${name}
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/support/pinned_python.py
                   ${PROJECT_SOURCE_DIR}/tests/requirements.txt -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(Python.${name} PROPERTIES LABELS python ENVIRONMENT "${environment}")
endforeach()
set_tests_properties(Python.test_wheel PROPERTIES TIMEOUT 1800 COST 900)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${use_test_cache})
