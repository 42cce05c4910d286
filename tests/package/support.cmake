# What the scripts of this folder share. Each works in a new folder outside the checkout, which stays if it fails.
cmake_minimum_required(VERSION 3.25)
include(${SETTINGS})

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${SCRATCH} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(output_of result)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${SCRATCH} OUTPUT_VARIABLE ${result} COMMAND_ERROR_IS_FATAL ANY)
  return(PROPAGATE ${result})
endfunction()

function(configure source folder)
  run(${CMAKE_COMMAND} -S ${source} -B ${folder} -G ${GENERATOR} --log-level=WARNING --no-warn-unused-cli
      -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${SCRATCH}> ${ARGN})
endfunction()

function(build source folder)
  configure(${source} ${folder} ${ARGN})
  run(${CMAKE_COMMAND} --build ${folder} --config Debug)
endfunction()

# The first block of code in docs/installing.md that matches a pattern.
function(documented result language pattern)
  file(READ ${SOURCE}/docs/installing.md page)
  if(NOT page MATCHES "```${language}\n([^`]*${pattern}[^`]*)```")
    message(FATAL_ERROR "docs/installing.md has no ${language} block with ${pattern}")
  endif()
  set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

# Writes the page's first program to SCRATCH/main.cpp, and its project beside it.
function(write_documented_project)
  documented(program cpp "int main")
  documented(project cmake "find_package")
  file(WRITE ${SCRATCH}/main.cpp "${program}")
  file(WRITE ${SCRATCH}/CMakeLists.txt "${project}")
endfunction()

# The command must print what the build's own program does, when it is asked as that first program asks.
function(expect_generation)
  output_of(expected ${BUILT_PROGRAM} ${run_arguments})
  output_of(actual ${ARGN})
  if(NOT expected MATCHES "[a-z]" OR NOT actual STREQUAL expected)
    message(FATAL_ERROR "${ARGN} printed\n${actual}\nand not\n${expected}")
  endif()
endfunction()

# The example fails unless its result is that of a plain loop.
function(spectrum_on device result)
  output_of(${result} ${SCRATCH}/histogram ${device})
  if(NOT ${result} MATCHES "keV +[1-9]")
    message(FATAL_ERROR "${device} counted no hits:\n${${result}}")
  endif()
  return(PROPAGATE ${result})
endfunction()

execute_process(COMMAND mktemp -d -t ingot-package.XXXXXX OUTPUT_VARIABLE SCRATCH OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(REAL_PATH ${SCRATCH} SCRATCH)
message(STATUS "Working in ${SCRATCH}")

set(model ${SCRATCH}/model)
file(COPY ${SOURCE}/tests/data/models/llama/ ${SOURCE}/tests/data/tokenizers/tiny/ DESTINATION ${model})
set(run_arguments run ${model} "Iron is" --raw --temperature 0 --max-tokens 16)
