# Installed with the package, so it uses nothing else of Ingot's build.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25)

# ingot_add_kernels(target files... [NAMESPACE name] [GPU_ONLY] [DEFINES [NAME=VALUE...]]...)
#
# Builds portable kernels into a target that links Ingot::runtime. For NAME.kernel, "NAME.kernel.hpp" declares
# NAME_kernels(). Each DEFINES starts a set that is compiled for the CPU; by default there is one, the empty set.
function(ingot_add_kernels target)
  _ingot_split_defines("${ARGN}")
  cmake_parse_arguments(arg GPU_ONLY NAMESPACE "" ${others})
  set(identifier "[A-Za-z_][A-Za-z0-9_]*")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ingot_add_kernels: no kernel file is named")
  elseif(arg_KEYWORDS_MISSING_VALUES OR NOT "${arg_NAMESPACE}" MATCHES "^(${identifier}(::${identifier})*)?$")
    message(FATAL_ERROR "ingot_add_kernels: \"${arg_NAMESPACE}\" is not the name of a namespace")
  elseif(arg_GPU_ONLY AND sets GREATER 0)
    message(FATAL_ERROR "ingot_add_kernels: DEFINES is for the CPU, so it does not go with GPU_ONLY")
  elseif(NOT arg_GPU_ONLY AND sets EQUAL 0)
    set(sets 1)
    set(set_1 "")
  endif()
  set(cuda_sets 0)  # Only Ingot's own kernels are compiled for CUDA ahead of time.
  set(root "")
  _ingot_add_kernel_files()
endfunction()

function(_ingot_add_kernel_files)
  get_target_property(target_folder ${target} BINARY_DIR)
  set(folder "${target_folder}/${target}_kernels")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    _ingot_add_kernel_file("${file}")
  endforeach()
endfunction()

# Gives the caller the number of `sets`, the lists `set_1`, `set_2`..., and the `others` among the arguments.
function(_ingot_split_defines arguments)
  set(sets 0)
  set(others "")
  set(in_set FALSE)
  foreach(argument IN LISTS arguments)
    if(argument STREQUAL "DEFINES")
      math(EXPR sets "${sets} + 1")
      set(set_${sets} "")
      set(in_set TRUE)
    elseif(NOT in_set OR argument MATCHES "^(NAMESPACE|GPU_ONLY)$")
      list(APPEND others "${argument}")
      set(in_set FALSE)
    elseif(argument MATCHES "^[A-Za-z_][A-Za-z0-9_]*=[^\n]*$")
      list(APPEND set_${sets} "${argument}")
    else()
      message(FATAL_ERROR "ingot_add_kernels: \"${argument}\" follows DEFINES, but is not of the form NAME=VALUE")
    endif()
    set(set_${sets} "${set_${sets}}" PARENT_SCOPE)
  endforeach()
  return(PROPAGATE sets others)
endfunction()

# This and the next function read the variables of their callers. Only the kernel's text is generated during the build,
# so editors and linters find the header once the project is configured.
function(_ingot_add_kernel_file file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file STEM LAST_ONLY stem)
  string(MAKE_C_IDENTIFIER "${stem}_kernels" function)
  if(TARGET ${target}_${function})
    message(FATAL_ERROR "ingot_add_kernels: ${target} has two kernel files that would declare ${function}()")
  endif()
  set(base "${folder}/${name}")
  set(open "")
  set(close "")
  if(NOT "${arg_NAMESPACE}" STREQUAL "")
    set(open "namespace ${arg_NAMESPACE} {")
    set(close "}")
  endif()

  set(sources "${base}.cpp")
  set(declarations "")
  set(builds "")
  set(index 1)
  while(index LESS_EQUAL sets)
    _ingot_write_cpu_build("${base}.cpu${index}.cpp" ${function}_cpu${index} "${set_${index}}")
    list(APPEND sources "${base}.cpu${index}.cpp")
    string(APPEND declarations "extern const ::ingot::detail::CpuBuild ${function}_cpu${index};\n")
    string(APPEND builds "&${function}_cpu${index}, ")
    math(EXPR index "${index} + 1")
  endwhile()

  set(generated "${base}.bytes" "${base}.text")
  set(cuda_builds "")
  set(is_cuda_file OFF)
  set(text "static constexpr char text[]{\n#include \"${name}.bytes\"\n  };")
  if(cuda_sets GREATER 0)
    if(name MATCHES "\\.cu$")
      set(is_cuda_file ON)
      set(text "constexpr const char* text = nullptr;")
    endif()
    _ingot_add_cuda_builds()
  endif()

  file(CONFIGURE OUTPUT "${base}.hpp" @ONLY CONTENT [[
// Generated from @name@.
#pragma once

#include <ingot/kernel.hpp>

@open@
const ::ingot::KernelFile& @function@();
@close@
]])
  file(CONFIGURE OUTPUT "${base}.cpp" @ONLY CONTENT [[
// Generated from @name@.
#include <ingot/detail/kernel_file.hpp>

@open@
@declarations@
const ::ingot::KernelFile& @function@();
const ::ingot::KernelFile& @function@() {
  @text@
  static constexpr const ::ingot::detail::CpuBuild* builds[]{@builds@nullptr};
  static constexpr const ::ingot::detail::CudaBuild* cuda_builds[]{@cuda_builds@nullptr};
  static constexpr ::ingot::KernelFile file{"@name@", text, {builds, @sets@}, {cuda_builds, @cuda_sets@}};
  return file;
}
@close@
]])

  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/IngotEmbedKernel.cmake")
  add_custom_command(
    OUTPUT "${base}.bytes" "${base}.text"
    COMMAND "${CMAKE_COMMAND}" "-DKERNEL=${file}" "-DOUTPUT=${base}" "-DKEEP_SYSTEM_INCLUDES=${is_cuda_file}"
            "-DROOT=${root}"
            "-DINCLUDE_FOLDERS=$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>" -P "${script}"
    DEPENDS "${file}" "${script}"
    DEPFILE "${base}.d"
    COMMENT "Embedding ${name}"
    VERBATIM)
  # A command serves only the targets of its own folder, which `target` need not be.
  add_custom_target(${target}_${function} DEPENDS ${generated} SOURCES "${file}")
  add_dependencies(${target} ${target}_${function})
  _ingot_list_kernel_file()
  target_sources(${target} PRIVATE ${sources})
  # For the vectorizer: no device has errno, and GCC cannot split a loop at two bounds checks that it has merged.
  set(flags "$<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fno-math-errno>"
            "$<$<CXX_COMPILER_ID:GNU>:--param=logical-op-non-short-circuit=0>")
  # A short loop that straddles two cache lines runs much slower.
  list(APPEND flags "$<$<CXX_COMPILER_ID:GNU,Clang>:-falign-loops=64>")
  set_source_files_properties(${sources} TARGET_DIRECTORY ${target} PROPERTIES COMPILE_OPTIONS "${flags}"
    OBJECT_DEPENDS "${base}.text" SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# For Ingot's tests, which give each file, with each of its sets of defines, to other compilers too.
function(_ingot_list_kernel_file)
  set(listings "")
  set(index 1)
  while(DEFINED set_${index})
    list(JOIN set_${index} "\n" listing)
    list(APPEND listings "${listing}\n")
    math(EXPR index "${index} + 1")
  endwhile()
  set_property(GLOBAL APPEND PROPERTY INGOT_KERNEL_TARGETS ${target}_${function})
  set_target_properties(${target}_${function} PROPERTIES INGOT_BYTES "${base}.bytes" INGOT_DEFINES "${listings}")
endfunction()

function(_ingot_write_cpu_build output symbol defines)
  set(directives "")
  set(undefines "")
  set(listing "")
  foreach(define IN LISTS defines)
    string(REGEX MATCH "^([^=]+)=(.*)$" define "${define}")
    string(APPEND directives "#define ${CMAKE_MATCH_1} ${CMAKE_MATCH_2}\n")
    string(APPEND undefines "#undef ${CMAKE_MATCH_1}\n")
    string(APPEND listing "${define}\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
// Generated from @name@.
#include <ingot/detail/cpu_dialect.hpp>

INGOT_BEGIN_FILE
@directives@#include "@name@.text"
@undefines@INGOT_END_FILE

@open@
extern const ::ingot::detail::CpuBuild @symbol@;
constexpr ::ingot::detail::CpuBuild @symbol@{R"ingot(@listing@)ingot", ::ingot::dialect::ingot_kernels};
@close@
]])
endfunction()

cmake_policy(POP)
