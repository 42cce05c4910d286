# Installs BUILD under SCRATCH, moves the prefix, and builds and runs consumer/ against it.
cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(prefix "${SCRATCH}/moved prefix")
file(REMOVE_RECURSE ${SCRATCH})
run(${CMAKE_COMMAND} --install ${BUILD} --config=${CONFIG} --prefix ${SCRATCH}/prefix)
file(RENAME ${SCRATCH}/prefix ${prefix})

run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${SCRATCH}/build -G ${GENERATOR}
    -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_FLAGS=${FLAGS} -DMODELS=${MODELS})
run(${CMAKE_COMMAND} --build ${SCRATCH}/build --config Debug)
run(${CMAKE_CTEST_COMMAND} --test-dir ${SCRATCH}/build --build-config Debug --output-on-failure --no-tests=error)
if(PROGRAM)
  run(${prefix}/${PROGRAM} devices)
endif()
file(REMOVE_RECURSE ${SCRATCH})
