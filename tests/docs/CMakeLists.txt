# Compiles the code in the README and the manual. Nothing is linked, so the libraries need not be built first.
set(python python3 -B)
add_test(NAME Docs.LinksResolve COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/links.py)
set_tests_properties(Docs.LinksResolve PROPERTIES LABELS docs)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/*.md ${PROJECT_SOURCE_DIR}/docs/*.md
     ${PROJECT_SOURCE_DIR}/src/*/README.md ${PROJECT_SOURCE_DIR}/tests/README.md)
set(code ${CMAKE_CURRENT_BINARY_DIR}/code)
set(kernels ${code}/saxpy.kernel ${code}/sums.kernel)
set(outputs pages.cpp metal.cpp native.cl native.cu native.metal saxpy.h)
list(TRANSFORM outputs PREPEND ${code}/)
add_custom_target(docs_extraction
  COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/extract.py --pages ${pages} --outputs ${outputs} ${kernels}
  BYPRODUCTS ${outputs} ${kernels}
  COMMENT "Extracting the manual's code"
  VERBATIM)

function(add_docs_library target source)
  add_library(${target} OBJECT ${code}/${source})
  ingot_configure_target(${target})
  add_dependencies(${target} docs_extraction)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests ${code})
  # An example may leave its results unused and hide a name of the prelude's, and its `main` stands in a namespace.
  target_compile_options(${target} PRIVATE -O0 -Wno-unused -Wno-shadow -Wno-return-type)
endfunction()

add_docs_library(docs_code pages.cpp)
ingot_add_kernels(docs_code ${kernels})
add_dependencies(docs_code_saxpy_kernels docs_extraction)
add_dependencies(docs_code_sums_kernels docs_extraction)
target_include_directories(docs_code PRIVATE ${PROJECT_SOURCE_DIR}/apps/ingot)
target_link_libraries(docs_code PRIVATE fmt::fmt)

# Runs a compiler on a file of native kernels. The command ends with the option that takes the output's name.
function(compile_native file)
  add_custom_command(OUTPUT ${file}.out COMMAND ${ARGN} ${file}.out ${code}/${file} DEPENDS ${code}/${file} VERBATIM)
  target_sources(docs_code PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${file}.out)
endfunction()

set(left_out "")
if(INGOT_HAS_CUDA)
  target_compile_definitions(docs_code PRIVATE DOCS_HAVE_CUDA)
  target_include_directories(docs_code SYSTEM PRIVATE ${INGOT_CUDA_HEADERS})
  compile_native(native.cu ${INGOT_NVCC} -ptx -o)
else()
  list(APPEND left_out CUDA)
endif()

if(INGOT_OPENCL AND INGOT_OPENCL_HEADERS)
  target_compile_definitions(docs_code PRIVATE DOCS_HAVE_OPENCL CL_TARGET_OPENCL_VERSION=120)
  target_include_directories(docs_code SYSTEM PRIVATE ${INGOT_OPENCL_HEADERS})
else()
  list(APPEND left_out OpenCL)
endif()

if(TARGET metal_cpp)
  add_docs_library(docs_metal_code metal.cpp)
  ingot_use_metal_cpp(docs_metal_code)
else()
  list(APPEND left_out Metal)
endif()

# The Metal Shading Language is read as C++ for OpenCL, as in tests/macos.
find_program(INGOT_CLANG clang++-19)
if(INGOT_CLANG)
  set(clang ${INGOT_CLANG} --target=spir64 -Werror -S -emit-llvm)
  compile_native(native.cl ${clang} -x cl -cl-std=CL1.2 -o)
  compile_native(native.metal ${clang} -x clcpp -cl-std=clc++2021 -cl-no-stdinc -nostdinc -Wno-unknown-attributes
                 -I${PROJECT_SOURCE_DIR}/tests/macos/shading -o)
else()
  list(APPEND left_out "OpenCL C" "the Metal Shading Language")
endif()

if(left_out)
  list(JOIN left_out ", " left_out)
  message(NOTICE "Ingot: this build cannot compile the manual's examples for ${left_out}.")
endif()
