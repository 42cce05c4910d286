# Writes the definition of kernel_files(), and gives the caller the `kernel_targets` that embed the texts. A kernel file
# that no target builds would go untested, so it is an error.
function(write_kernel_files output)
  set(folders apps examples src tests)
  if(INGOT_BENCHMARKS)
    list(APPEND folders bench)
  endif()
  list(TRANSFORM folders REPLACE ".+" "${PROJECT_SOURCE_DIR}/\\0/*.kernel")
  file(GLOB_RECURSE unbuilt CONFIGURE_DEPENDS ${folders})
  list(FILTER unbuilt EXCLUDE REGEX "/metal/[^/]*$")

  get_property(kernel_targets GLOBAL PROPERTY INGOT_KERNEL_TARGETS)
  set(texts "")
  set(entries "")
  foreach(target IN LISTS kernel_targets)
    get_target_property(file ${target} SOURCES)
    get_target_property(bytes ${target} INGOT_BYTES)
    get_property(listings TARGET ${target} PROPERTY INGOT_DEFINES)
    list(GET file 0 file)
    if(file MATCHES "\\.cu$|/metal/[^/]*$")  # These are for nvcc alone, and for Metal alone.
      continue()
    endif()
    list(REMOVE_ITEM unbuilt ${file})
    cmake_path(GET file FILENAME name)
    cmake_path(RELATIVE_PATH bytes BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    string(MAKE_C_IDENTIFIER ${target} text)
    string(APPEND texts "constexpr char ${text}[]{\n#include \"${bytes}\"\n};\n")
    if(listings STREQUAL "")
      set(listings "\n")
    endif()
    foreach(listing IN LISTS listings)
      string(REGEX REPLACE "^\n" "" listing "${listing}")
      string(APPEND entries "    {\"${name}\", ${text}, R\"ingot(${listing})ingot\"},\n")
    endforeach()
  endforeach()
  if(unbuilt)
    message(FATAL_ERROR "No target builds these kernel files: ${unbuilt}")
  endif()

  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
// Generated.
#include "vendors/kernel_files.hpp"

namespace ingot::test {
@texts@
std::vector<EmbeddedKernels> kernel_files() {
  return {
@entries@  };
}
}
]])
  return(PROPAGATE kernel_targets)
endfunction()
