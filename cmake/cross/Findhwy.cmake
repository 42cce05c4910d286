# The host's headers, which the cross compiler searches after its own.
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy INTERFACE IMPORTED)
endif()
set(hwy_FOUND TRUE)
