# Gives the caller the linker `flags` for a library's dependencies. They are not named as pkg-config packages, which
# would have to be present even for a program that links the shared library.
function(_ingot_dependency_flags target)
  set(flag_of_Boost::context -lboost_context)
  set(flag_of_CURL::libcurl -lcurl)
  set(flag_of_fmt::fmt -lfmt)
  set(flag_of_OpenSSL::Crypto -lcrypto)
  set(flag_of_PkgConfig::PCRE2 -lpcre2-8)
  set(flag_of_PkgConfig::UTF8PROC -lutf8proc)
  set(flag_of_Threads::Threads -pthread)

  get_target_property(dependencies ${target} LINK_LIBRARIES)
  list(FILTER dependencies EXCLUDE REGEX "^(::@|\\$<BUILD_INTERFACE:|ingot_runtime$)")  # ::@ is CMake's mark of a folder.
  list(REMOVE_DUPLICATES dependencies)
  set(flags "")
  foreach(dependency IN LISTS dependencies)
    if(DEFINED flag_of_${dependency})
      list(APPEND flags ${flag_of_${dependency}})
    elseif(dependency MATCHES "::")
      message(FATAL_ERROR "${dependency} needs a line in cmake/pkg_config.cmake and in cmake/IngotConfig.cmake.in")
    elseif(dependency MATCHES "^[-/]")
      list(APPEND flags ${dependency})
    else()
      list(APPEND flags -l${dependency})
    endif()
  endforeach()
  list(JOIN flags " " flags)
  return(PROPAGATE flags)
endfunction()

# The file finds its folders from its own place, so the prefix can move.
function(ingot_install_pkg_config target description)
  string(REPLACE "_" "-" name ${target})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  set(requires "")
  if(target STREQUAL "ingot")
    set(requires "ingot-runtime = ${PROJECT_VERSION}")
  endif()
  _ingot_dependency_flags(${target})
  set(libs "-l${target}")
  if(NOT BUILD_SHARED_LIBS AND NOT INGOT_SHARED_TOO)  # Every link is then a static one.
    string(APPEND libs " ${flags}")
    set(flags "")
  endif()
  file(CONFIGURE OUTPUT ${name}.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@to_headers@

Name: @name@
Description: @description@
Version: @PROJECT_VERSION@
Requires: @requires@
Cflags: -I${includedir}
Libs: -L${libdir} @libs@
Libs.private: @flags@
]])
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
