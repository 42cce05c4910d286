# Installs BUILD under SCRATCH, moves the prefix, and builds and runs consumer/ and the examples against it.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(build source folder)
  run(${CMAKE_COMMAND} -S ${source} -B ${folder} -G ${GENERATOR} -DCMAKE_PREFIX_PATH=${prefix}
      -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} ${ARGN})
  run(${CMAKE_COMMAND} --build ${folder} --config Debug)
endfunction()

# The example fails unless its result is that of a plain loop.
function(spectrum_on device result)
  execute_process(COMMAND ${SCRATCH}/histogram ${device} OUTPUT_VARIABLE ${result} COMMAND_ERROR_IS_FATAL ANY)
  if(NOT ${result} MATCHES "keV +[1-9]")
    message(FATAL_ERROR "${device} counted no hits:\n${${result}}")
  endif()
  return(PROPAGATE ${result})
endfunction()

function(learn_on device)
  execute_process(COMMAND ${SCRATCH}/variant ${EXAMPLES}/variant/model ${EXAMPLES}/variant/rhyme.txt ${SCRATCH}/${device}
                          ${device} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  if(NOT output MATCHES "on the bench, and the smith")
    message(FATAL_ERROR "The variant did not learn its text on ${device}:\n${output}")
  endif()
endfunction()

set(prefix "${SCRATCH}/moved prefix")
file(REMOVE_RECURSE ${SCRATCH})
run(${CMAKE_COMMAND} --install ${BUILD} --config=${CONFIG} --prefix ${SCRATCH}/prefix)
file(RENAME ${SCRATCH}/prefix ${prefix})

build(${CMAKE_CURRENT_LIST_DIR}/consumer ${SCRATCH}/build -DMODELS=${MODELS})
run(${CMAKE_CTEST_COMMAND} --test-dir ${SCRATCH}/build --build-config Debug --output-on-failure --no-tests=error)
if(PROGRAM)
  run(${prefix}/${PROGRAM} devices)
endif()

build(${EXAMPLES}/histogram ${SCRATCH}/example -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${SCRATCH}>)
spectrum_on(cpu:0 on_cpu)
if(OPENCL)
  spectrum_on(opencl:0 on_opencl)
  if(NOT on_opencl STREQUAL on_cpu)
    message(FATAL_ERROR "cpu:0 counted\n${on_cpu}but opencl:0 counted\n${on_opencl}")
  endif()
endif()

if(MODELS)
  build(${EXAMPLES}/variant ${SCRATCH}/variant-build -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${SCRATCH}>)
  learn_on(cpu)
  if(OPENCL)
    learn_on(opencl)
  endif()
endif()
file(REMOVE_RECURSE ${SCRATCH})
