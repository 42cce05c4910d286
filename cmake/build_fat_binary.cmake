# Run by ingot_add_builtin_kernels. Compiles TEXT, after PRELUDE and DEFINES, and writes:
#   OUTPUT.fatbin  a cubin for each of ARCHITECTURES, and the PTX of the first, from which all of them are made
#   OUTPUT.ptxas   the registers and spills of each kernel
#   OUTPUT.cpp     NAMESPACE::SYMBOL, the CudaBuild that holds the fat binary
cmake_minimum_required(VERSION 3.25)

file(READ "${PRELUDE}" prelude)
file(READ "${TEXT}" text)
if(NOT IS_CUDA_FILE)
  set(text "namespace ingot_file {${text}}\n")  # Its names then hide CUDA's, such as `norm`.
endif()
set(directives "")
set(listing "")
foreach(define IN LISTS DEFINES)
  string(REGEX REPLACE "^([^=]+)=(.*)$" "#define \\1 \\2\n" directive "${define}")
  string(APPEND directives "${directive}")
  string(APPEND listing "${define}\n")
endforeach()
set(source "\n#line 1 \"${PRELUDE}\"\n${prelude}${directives}${text}")

list(GET ARCHITECTURES 0 oldest)
list(JOIN ARCHITECTURES ",sm_" cubins)
set(flags --fatbin -std=c++20 -arch=compute_${oldest} -code=sm_${cubins},compute_${oldest} -Xfatbin=-compress=false
          -Xptxas=-v)
if(WERROR)
  list(APPEND flags -Werror=all-warnings)
endif()

function(compile)
  file(WRITE "${OUTPUT}.cu" "${source}")
  execute_process(COMMAND "${NVCC}" ${flags} -o "${OUTPUT}.fatbin" "${OUTPUT}.cu"
                  RESULT_VARIABLE failed OUTPUT_VARIABLE report ERROR_VARIABLE report)
  if(failed)
    message(NOTICE "${report}")
    message(FATAL_ERROR "nvcc failed on ${OUTPUT}.cu")
  endif()
  file(WRITE "${OUTPUT}.ptxas" "${report}")
endfunction()

# ccache does not take nvcc's --fatbin. The source includes only the toolkit's headers, so it is its own key.
function(compile_through_cache)
  string(REGEX REPLACE "(\n#line [0-9]+ \")[^\"\n]*/" "\\1" anywhere "${source}")
  string(SHA256 key "${VERSION} ${flags} $ENV{NVCC_PREPEND_FLAGS} $ENV{NVCC_APPEND_FLAGS}\n${anywhere}")
  set(entry "${CACHE_FOLDER}/nvcc/${key}")
  file(LOCK "${entry}.lock" GUARD FUNCTION)
  if(EXISTS "${entry}.fatbin")
    file(COPY_FILE "${entry}.ptxas" "${OUTPUT}.ptxas")
    file(COPY_FILE "${entry}.fatbin" "${OUTPUT}.fatbin")
    return()
  endif()
  compile()
  file(COPY_FILE "${OUTPUT}.ptxas" "${entry}.ptxas")
  file(COPY_FILE "${OUTPUT}.fatbin" "${entry}.part")
  file(RENAME "${entry}.part" "${entry}.fatbin")
endfunction()

if(USE_CACHE)
  compile_through_cache()
else()
  compile()
endif()

# The assembler reads the bytes itself, many times faster than a compiler parses a list of them.
file(SIZE "${OUTPUT}.fatbin" size)
string(MAKE_C_IDENTIFIER "${NAMESPACE}_${SYMBOL}" image)
string(LENGTH "${image}" length)
set(label "_ZN5ingot${length}${image}E")  # ingot::<image>, as the compiler spells it.
string(REGEX REPLACE "[\"\\\\]" "\\\\\\0" path "${OUTPUT}.fatbin")
string(CONFIGURE [[
// Generated.
#include <ingot/detail/kernel_file.hpp>

asm(R"ingot(
.pushsection .rodata
.balign 16
.globl @label@
.hidden @label@
@label@:
.incbin "@path@"
.popsection
)ingot");
namespace ingot {
extern __attribute__((visibility("hidden"))) const char @image@[];
}

namespace @NAMESPACE@ {
extern const ::ingot::detail::CudaBuild @SYMBOL@;
constexpr ::ingot::detail::CudaBuild @SYMBOL@{R"ingot(@listing@)ingot", {::ingot::@image@, @size@}};
}
]] code @ONLY)
file(WRITE "${OUTPUT}.cpp" "${code}")
