# Builds a copy of generator/ under SCRATCH, with kernel files written here, and checks what ingot_add_kernels does.
cmake_minimum_required(VERSION 3.25)

set(source "${SCRATCH}/sóurce folder")
set(build "${SCRATCH}/build folder")
file(REMOVE_RECURSE ${SCRATCH})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/generator/ DESTINATION ${source})

# Runs a command, which must have the `outcome` passes or fails, and print something that matches `pattern`.
function(expect outcome pattern)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  set(actual fails)
  if(status EQUAL 0)
    set(actual passes)
  endif()
  string(REGEX REPLACE "[ \n]+" " " words "${output}")
  if(NOT actual STREQUAL outcome OR NOT words MATCHES "${pattern}")
    message(FATAL_ERROR "Expected that `${ARGN}` ${outcome} with \"${pattern}\". It ${actual} with:\n${output}")
  endif()
  return(PROPAGATE output)
endfunction()

# Each header asserts its own lines, so that the good file compiles only if they are all right.
string(ASCII 239 187 191 byte_order_mark)
file(WRITE ${source}/windows.h "${byte_order_mark}#pragma once\r\n#include <stdint.h>\r\n#include \"cycle.h\"\r\n"
           "#define TWO \\\r\n  2\r\ntypedef struct { uint32_t n[TWO]; } P;\r\nstatic_assert(__LINE__ == 7);")
file(WRITE ${source}/cycle.h
     "#pragma once\n#include \"windows.h\"\n#include \"far.h\"\nstatic_assert(__LINE__ == 4);\n")
file(WRITE "${source}/other headers/far.h" "#define FAR 111\n")
file(WRITE ${source}/good-file.kernel [=[
/* A comment's "quote; [ and
#include "absent.h"
*/
#if 0
#include "windows.h"
#elif 1
static_assert(__LINE__ == 7);
#endif
  #  include "windows.h"  // Its first true inclusion.
#include "./windows.h"
#define SUM 1 /* A comment does not
  end a directive. */ + 2
static_assert(SUM == 3 && sizeof("// /* \" ${a} @b@") == 17 && FAR > 0);
INGOT_KERNEL(exp, P, p, INGOT_OUT(float, out))
  static_assert(__LINE__ == 15);
  out[p.n[0]] = exp(out[1]);
INGOT_END
]=])

set(bad_files "")
function(bad_file name pattern text)
  file(WRITE ${source}/${name}.kernel "#include \"windows.h\"\n${text}\n")
  list(APPEND bad_files ${name})
  set(pattern_${name} "${pattern}")
  return(PROPAGATE bad_files pattern_${name})
endfunction()

set(plain "INGOT_KERNEL(k, P, p, INGOT_IN(float, x), INGOT_OUT(float, y))\n")
bad_file(barrier "need INGOT_GROUP_KERNEL" "${plain}group_barrier();\nINGOT_END")
bad_file(subgroup "need INGOT_GROUP_KERNEL" "${plain}y[0] = subgroup_sum(x[0]);\nINGOT_END")
bad_file(shared "need INGOT_GROUP_KERNEL" "${plain}INGOT_SHARED(float, tile, 4);\nINGOT_END")
bad_file(axis "an axis is 0, 1 or 2" "${plain}y[global_id(3)] = 0;\nINGOT_END")
bad_file(writes_input "writes_input.kernel:3:[0-9]+: error" "${plain}x[0] = 0;\nINGOT_END")
bad_file(mixed_types "mixed_types.kernel:3:[0-9]+: error" "${plain}y[0] = fmax(x[0], 0.0);\nINGOT_END")
bad_file(no_buffer "1 to 16 buffers" "INGOT_KERNEL(k, P, p)\nINGOT_END")
bad_file(large "1 to 256 bytes" "typedef struct { P p[33]; } Q;\nINGOT_KERNEL(k, Q, p, INGOT_OUT(float, y))\nINGOT_END")
bad_file(absent "absent.kernel:3: \"absent.h\" is neither" "\n#include \"absent.h\"")
file(WRITE ${source}/broken.h "\n\n\nnot_a_type x;\n")
bad_file(in_header "broken.h:4:[0-9]+: error" "#include \"broken.h\"")

file(WRITE ${SCRATCH}/settings.cmake "set(BAD_FILES ${bad_files} CACHE STRING \"\")")
expect(passes "" ${CMAKE_COMMAND} -S ${source} -B ${build} -G ${GENERATOR} -C ${SCRATCH}/settings.cmake
       -DCMAKE_CXX_COMPILER=${COMPILER} -DINGOT=${INGOT} -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=$<1:${build}>)
set(make ${CMAKE_COMMAND} --build ${build} --parallel 1 --target)

expect(passes "Embedding" ${make} show)
expect(passes "#line 1 \"far.h\" #define FAR 111 .*out\\[p.n\\[0\\]\\] = exp\\(out\\[1\\]\\); INGOT_END" ${build}/show)
if(output MATCHES "#[ ]*include|pragma|folder|\r|${byte_order_mark}")
  message(FATAL_ERROR "\"${CMAKE_MATCH_0}\" would reach a GPU's compiler:\n${output}")
endif()

expect(passes "" ${make} show)
if(output MATCHES "Embedding")
  message(FATAL_ERROR "The file was embedded again, though nothing had changed")
endif()

foreach(name IN LISTS bad_files)
  expect(fails "${pattern_${name}}" ${make} ${name})
endforeach()

# A header three includes away changes what both the GPUs and the CPU get.
file(WRITE "${source}/other headers/far.h" "#define FAR 222\n")
expect(passes "good-file.kernel.cpu1.cpp" ${make} show)
expect(passes "#define FAR 222" ${build}/show)

function(expect_refusal pattern arguments)
  file(WRITE ${SCRATCH}/call.cmake "include([[${INGOT}/cmake/IngotKernels.cmake]])\ningot_add_kernels(t ${arguments})")
  expect(fails "${pattern}" ${CMAKE_COMMAND} -P ${SCRATCH}/call.cmake)
endfunction()
expect_refusal("no kernel file" "NAMESPACE a")
expect_refusal("not the name of a namespace" "a.kernel NAMESPACE a.b")
expect_refusal("not of the form NAME=VALUE" "a.kernel DEFINES TILE")
expect_refusal("does not go with GPU_ONLY" "a.kernel DEFINES TILE=1 GPU_ONLY")

file(REMOVE_RECURSE ${SCRATCH})
