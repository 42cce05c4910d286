# Finds the CUDA toolkit, and builds Ingot's own kernels with it. CMake's CUDA language is not enabled: nothing is
# linked against the toolkit, and NVIDIA's Python wheels, which will do, lack the libraries that CMake looks for.
#
#   INGOT_HAS_CUDA            whether the backend is built
#   INGOT_CUDA_HEADERS        the folder of cuda.h
#   INGOT_CUDA_ROOT           the folder above that of nvcc
#   INGOT_NVCC_ARCHITECTURES  all that nvcc compiles for, the oldest first
get_property(help CACHE INGOT_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
if(INGOT_CUDA_ARCHITECTURES STREQUAL "80;90" AND help MATCHES "PTX$")  # The default of 0.1, left in a build folder.
  unset(INGOT_CUDA_ARCHITECTURES CACHE)
endif()
set(INGOT_CUDA_ARCHITECTURES "" CACHE STRING
    "The GPUs that get cubins, of which the oldest also gives the PTX; empty for every family from sm_75 on")
if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache")
  set(uses_ccache ON)
endif()
option(INGOT_CUDA_CACHE "Keep what nvcc builds under XDG_CACHE_HOME/ingot, for other build folders" ${uses_ccache})
option(INGOT_CUDA_DOWNLOAD "With no nvcc at hand, have pip download a toolkit to XDG_CACHE_HOME/ingot" OFF)

# NVIDIA's wheels unpack into one tree, which is a toolkit. That of cuBLAS, the largest, is needed for its header.
function(_ingot_download_cuda)
  set(folder "${INGOT_BUILD_CACHE}/cuda-13.0.88")
  file(LOCK "${folder}.lock" GUARD FUNCTION)
  if(NOT EXISTS "${folder}")
    set(scratch "${folder}.partial")
    file(REMOVE_RECURSE "${scratch}")
    message(NOTICE "Ingot: downloading a CUDA toolkit with pip (about 600 MB) to ${folder}")
    execute_process(
      COMMAND python3 -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-deps --only-binary=:all:
              --target "${scratch}" nvidia-cublas==13.1.0.3 nvidia-cuda-cccl==13.0.85 nvidia-cuda-crt==13.0.88
              nvidia-cuda-nvcc==13.0.88 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-nvvm==13.0.88
      RESULT_VARIABLE failed ERROR_VARIABLE errors)
    if(failed)
      message(FATAL_ERROR "pip could not download a CUDA toolkit; INGOT_CUDA_DOWNLOAD=OFF builds without.\n${errors}")
    endif()
    file(RENAME "${scratch}/nvidia/cu13" "${folder}")
    file(REMOVE_RECURSE "${scratch}")
  endif()
  set(INGOT_NVCC "${folder}/bin/nvcc" CACHE FILEPATH "NVIDIA's compiler" FORCE)
endfunction()

# Gives the caller the `reason` for which CUDA is off, or an empty one.
function(_ingot_find_cuda)
  set(reason "It needs INGOT_CUDA=ON, and a native build for Linux.")
  if(NOT INGOT_CUDA OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
    return(PROPAGATE reason)
  endif()
  set(reason "It needs nvcc and the headers of a CUDA toolkit, 12.4 or later, on the PATH or under CUDA_HOME, ")
  string(APPEND reason "or INGOT_CUDA_DOWNLOAD=ON.")
  find_program(INGOT_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin DOC "NVIDIA's compiler")
  if(NOT INGOT_NVCC AND INGOT_CUDA_DOWNLOAD)
    _ingot_download_cuda()
  elseif(NOT INGOT_NVCC)
    return(PROPAGATE reason)
  endif()
  file(REAL_PATH "${INGOT_NVCC}" nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  cmake_path(GET bin PARENT_PATH INGOT_CUDA_ROOT)
  find_path(INGOT_CUDA_HEADERS cudaTypedefs.h HINTS "${INGOT_CUDA_ROOT}/include" DOC "The folder with cuda.h")
  if(NOT EXISTS "${INGOT_CUDA_HEADERS}/nvrtc.h" OR NOT EXISTS "${INGOT_CUDA_HEADERS}/cublasLt.h")
    return(PROPAGATE reason)
  endif()
  execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE version)
  if(NOT version MATCHES ", V([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12.4)
    return(PROPAGATE reason)
  endif()
  set(INGOT_NVCC_VERSION ${CMAKE_MATCH_1})

  # It refuses a host compiler that is newer than itself.
  if(NOT INGOT_WORKING_NVCC STREQUAL "${nvcc} ${INGOT_NVCC_VERSION}")
    execute_process(COMMAND "${nvcc}" -E -x cu /dev/null RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE errors)
    if(failed)
      set(reason "${nvcc} does not work; NVCC_CCBIN can name another host compiler for it.\n${errors}")
      return(PROPAGATE reason)
    endif()
    set(INGOT_WORKING_NVCC "${nvcc} ${INGOT_NVCC_VERSION}" CACHE INTERNAL "")
  endif()
  set(reason "")
  return(PROPAGATE reason INGOT_CUDA_ROOT INGOT_NVCC_VERSION)
endfunction()

# A cubin serves the later GPUs of its major version too, except for Jetson's. PTX is no substitute, since a driver
# refuses that of a newer toolkit.
function(_ingot_choose_cuda_architectures)
  execute_process(COMMAND "${INGOT_NVCC}" --list-gpu-code OUTPUT_VARIABLE known COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" INGOT_NVCC_ARCHITECTURES "${known}")
  list(SORT INGOT_NVCC_ARCHITECTURES COMPARE NATURAL)
  if(INGOT_CUDA_ARCHITECTURES STREQUAL "")
    set(wanted "75|80|90|100|120")
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
      string(APPEND wanted "|87|110")
    endif()
    set(INGOT_CUDA_ARCHITECTURES ${INGOT_NVCC_ARCHITECTURES})
    list(FILTER INGOT_CUDA_ARCHITECTURES INCLUDE REGEX "^(${wanted})$")
  endif()
  return(PROPAGATE INGOT_NVCC_ARCHITECTURES INGOT_CUDA_ARCHITECTURES)
endfunction()

_ingot_find_cuda()
set(INGOT_HAS_CUDA OFF)
if(reason)
  message(NOTICE "Ingot: CUDA is off. ${reason}")
elseif(NOT INGOT_CUDA_ARCHITECTURES MATCHES "^([0-9]+(;[0-9]+)*)?$")
  message(FATAL_ERROR "INGOT_CUDA_ARCHITECTURES is a list such as \"80;90\", not \"${INGOT_CUDA_ARCHITECTURES}\"")
else()
  set(INGOT_HAS_CUDA ON)
  _ingot_choose_cuda_architectures()
endif()

# ingot_add_builtin_kernels(target files... NAMESPACE name [GPU_ONLY] [DEFINES [NAME=VALUE...]]...)
#
# ingot_add_kernels for Ingot's own files. Each set of defines is also compiled for CUDA, so that loading it needs no
# NVRTC. A `.cu` file is for CUDA alone, on sm_80 or later, and may include the toolkit's headers; its text is not
# embedded. The global property INGOT_PTXAS_REPORTS lists a file for each build, with its registers and spills.
function(ingot_add_builtin_kernels target)
  _ingot_split_defines("${ARGN}")
  cmake_parse_arguments(arg GPU_ONLY NAMESPACE "" ${others})
  if(sets EQUAL 0)
    set(sets 1)
    set(set_1 "")
  endif()
  set(cuda_sets 0)
  if(INGOT_HAS_CUDA)
    set(cuda_sets ${sets})
  endif()
  if(arg_GPU_ONLY)
    set(sets 0)
  endif()
  set(root "${PROJECT_SOURCE_DIR}")  # A kernel's file name gets into its messages, and so into the packages.
  _ingot_add_kernel_files()
endfunction()

# Called by _ingot_add_kernel_file, whose variables it reads and appends to.
function(_ingot_add_cuda_builds)
  set(architectures ${INGOT_CUDA_ARCHITECTURES})
  list(SORT architectures COMPARE NATURAL)
  if(is_cuda_file)
    list(FILTER architectures EXCLUDE REGEX "^[0-7].$")
    if(NOT architectures)
      set(architectures 80)
    endif()
  endif()
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/build_fat_binary.cmake")
  set(prelude "${PROJECT_SOURCE_DIR}/src/runtime/cuda/dialect.cuh")
  foreach(index RANGE 1 ${cuda_sets})
    set(output "${base}.cuda${index}")
    set(symbol ${function}_cuda${index})
    add_custom_command(
      OUTPUT "${output}.cpp" "${output}.fatbin" "${output}.ptxas"
      COMMAND "${CMAKE_COMMAND}" "-DNVCC=${INGOT_NVCC}" "-DVERSION=${INGOT_NVCC_VERSION}" "-DPRELUDE=${prelude}"
              "-DTEXT=${base}.text" "-DIS_CUDA_FILE=${is_cuda_file}" "-DDEFINES=${set_${index}}"
              "-DARCHITECTURES=${architectures}" "-DWERROR=${INGOT_WERROR}" "-DUSE_CACHE=${INGOT_CUDA_CACHE}"
              "-DCACHE_FOLDER=${INGOT_BUILD_CACHE}" "-DOUTPUT=${output}"
              "-DNAMESPACE=${arg_NAMESPACE}" "-DSYMBOL=${symbol}" -P "${script}"
      DEPENDS "${base}.text" "${prelude}" "${script}"
      COMMENT "Compiling ${name} for CUDA ${set_${index}}"
      VERBATIM)
    set_property(GLOBAL APPEND PROPERTY INGOT_PTXAS_REPORTS "${output}.ptxas")
    set_source_files_properties("${output}.cpp" TARGET_DIRECTORY ${target} PROPERTIES GENERATED ON)
    list(APPEND sources "${output}.cpp")
    list(APPEND generated "${output}.cpp")
    string(APPEND declarations "extern const ::ingot::detail::CudaBuild ${symbol};\n")
    string(APPEND cuda_builds "&${symbol}, ")
  endforeach()
  return(PROPAGATE sources generated declarations cuda_builds)
endfunction()
