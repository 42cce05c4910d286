# Only the headers are needed here. The library is opened at run time.
if(INGOT_OPENCL)
  find_path(INGOT_OPENCL_HEADERS CL/cl.h DOC "The folder with Khronos's CL/cl.h")
endif()
if(NOT INGOT_OPENCL OR NOT INGOT_OPENCL_HEADERS)
  if(NOT APPLE)
    message(NOTICE "Ingot: OpenCL is off. It needs INGOT_OPENCL=ON and CL/cl.h (Debian's opencl-c-headers).")
  endif()
  target_sources(ingot_runtime PRIVATE driver_disabled.cpp)
  return()
endif()

ingot_quote_file(dialect.cl opencl_dialect)
ingot_quote_file(variadic.cl opencl_variadic)

target_sources(ingot_runtime PRIVATE
  api.cpp buffer_lists.cpp context.cpp driver.cpp fence.cpp function.cpp line_numbers.cpp program.cpp queue.cpp
  simulator_queue.cpp tokens.cpp)
target_include_directories(ingot_runtime PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(ingot_runtime SYSTEM PRIVATE ${INGOT_OPENCL_HEADERS})
target_link_libraries(ingot_runtime PRIVATE ${CMAKE_DL_LIBS})
