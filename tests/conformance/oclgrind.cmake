# Runs COMMAND with oclgrind as its only OpenCL device. It fails if the command does, if oclgrind reports anything,
# which its own exit status does not show, or if a kernel of the files KERNELS never ran.
cmake_minimum_required(VERSION 3.25)

if(NOT OCLGRIND)
  message(FATAL_ERROR "oclgrind is not installed; `./dev test` installs it")
endif()

file(REMOVE_RECURSE ${SCRATCH})
file(MAKE_DIRECTORY ${SCRATCH})
file(TOUCH ${SCRATCH}/log)
set(ENV{INGOT_CACHE} ${SCRATCH}/cache)
execute_process(COMMAND ${OCLGRIND} --data-races --uniform-writes --inst-counts --max-errors 20 --log ${SCRATCH}/log
                        ${COMMAND}
                WORKING_DIRECTORY ${SCRATCH} OUTPUT_VARIABLE output RESULT_VARIABLE status)

file(READ ${SCRATCH}/log log)
if(NOT log STREQUAL "")
  message(FATAL_ERROR "oclgrind found faults:\n${log}")
endif()
if(NOT status EQUAL 0)
  string(REGEX REPLACE "Instructions executed for kernel[^\n]*\n( +[0-9,]+ - [^\n]*\n)*\n" "" output "${output}")
  message(FATAL_ERROR "the command ended with ${status}:\n${output}")
endif()

set(unreached)
foreach(path IN LISTS KERNELS)
  file(READ ${path} text)
  string(REGEX MATCHALL "\nINGOT_(GROUP_)?KERNEL\\([A-Za-z0-9_]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*\\(" "")
  foreach(name IN LISTS declarations)
    if(NOT output MATCHES "Instructions executed for kernel 'ingot_kernel_${name}'")
      list(APPEND unreached ${name})
    endif()
  endforeach()
endforeach()
if(unreached)
  message(FATAL_ERROR "these kernels never ran: ${unreached}")
endif()
