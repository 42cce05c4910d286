# What CPack makes of the installed files: a tarball and, where there are Debian's tools, a .deb.
set(CPACK_GENERATOR TGZ)
find_program(INGOT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(INGOT_DPKG_SHLIBDEPS AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND CPACK_GENERATOR DEB)
endif()

set(CPACK_PACKAGE_NAME ingot)
set(CPACK_PACKAGE_VENDOR "The Ingot authors")
set(CPACK_PACKAGE_CONTACT "The Ingot authors")
set(CPACK_PACKAGE_DESCRIPTION "Ingot runs and trains language models straight from Hugging Face files.
This package has the ingot program, and the headers and libraries for C++20.")
string(TOLOWER "ingot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_PACKAGE_FILE_NAME)
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
if(INGOT_MODELS AND INGOT_DOWNLOADS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
endif()
# What is opened at run time, and what a static link needs.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1 openmpi-bin libboost-context-dev libcurl4-openssl-dev
                 libfmt-dev libpcre2-dev libssl-dev libutf8proc-dev pkg-config)

# The code of these headers is in the binaries, so their licences go along.
foreach(package IN ITEMS libcli11-dev libfmt-dev libhwy-dev nlohmann-json3-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${licence_folder} RENAME copyright.${package} OPTIONAL)
endforeach()

include(CPack)
