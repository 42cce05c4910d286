# Packs BUILD, unpacks the .deb and the tarball, and checks what they hold.
include(${CMAKE_CURRENT_LIST_DIR}/support.cmake)

function(check_prefix prefix)
  file(GLOB_RECURSE files RELATIVE ${prefix} ${prefix}/*)
  set(binaries ${BINDIR}/ingot ${LIBDIR}/libingot.so.${VERSION} ${LIBDIR}/libingot_runtime.so.${VERSION})
  set(required ${binaries} ${LIBDIR}/libingot.a ${LIBDIR}/libingot_runtime.a ${LIBDIR}/libingot.so
               ${LIBDIR}/libingot_runtime.so ${LIBDIR}/cmake/Ingot/IngotConfig.cmake ${LIBDIR}/pkgconfig/ingot.pc
               ${LIBDIR}/pkgconfig/ingot-runtime.pc include/ingot/ingot.hpp share/doc/ingot/copyright)
  set(missing ${required})
  list(REMOVE_ITEM missing ${files})
  set(strays ${files})
  list(REMOVE_ITEM strays ${required})
  list(FILTER strays EXCLUDE REGEX "^(include/ingot/.*\\.hpp|${LIBDIR}/cmake/Ingot/.*\\.cmake|share/doc/ingot/copyright.*)$")
  if(missing OR strays)
    message(FATAL_ERROR "${prefix} lacks [${missing}], and should not have [${strays}]")
  endif()

  foreach(binary IN LISTS binaries)
    output_of(description file ${prefix}/${binary})
    if(NOT description MATCHES ", stripped")
      message(FATAL_ERROR "${description}")
    endif()
  endforeach()

  # From a path's start alone, since a checkout may be called /ingot or /src.
  set(paths "(?<![a-z0-9_.}])(\\Q${SOURCE}/\\E|\\Q${BUILD}\\E|\\Q${BUILD_CACHE}\\E)")
  execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C grep -rlP ${paths} ${prefix}
                  RESULT_VARIABLE status OUTPUT_VARIABLE files)
  if(NOT status EQUAL 1)
    message(FATAL_ERROR "These name a folder of the machine that built them:\n${files}")
  endif()

  expect_generation(${prefix}/${BINDIR}/ingot ${run_arguments})
endfunction()

run(${CMAKE_CPACK_COMMAND} --config ${BUILD}/CPackConfig.cmake -C ${CONFIG} -B ${SCRATCH})

file(GLOB deb ${SCRATCH}/ingot_${VERSION}_*.deb)
run(dpkg-deb --extract ${deb} root)
check_prefix(${SCRATCH}/root/usr)
output_of(depends dpkg-deb --field ${deb} Depends)
foreach(package IN ITEMS ca-certificates libboost-context libc6 libcurl libedit libfmt libpcre2-8 libssl libstdc libutf8proc)
  if(NOT depends MATCHES "(^|, )${package}" OR depends MATCHES "-dev|ingot|cuda|opencl|mpi")
    message(FATAL_ERROR "The .deb needs ${package}, and no headers or drivers, but depends on ${depends}")
  endif()
endforeach()

file(GLOB tarball ${SCRATCH}/ingot-${VERSION}-*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${tarball} DESTINATION ${SCRATCH})
string(REGEX REPLACE "\\.tar\\.gz$" "" prefix ${tarball})
check_prefix(${prefix})
file(REMOVE_RECURSE ${SCRATCH})
