# Has a shared library export ingot:: alone, and so none of the templates that it instantiates from other libraries.
# The patterns are on mangled names, since a demangled template function starts with its return type.
function(ingot_limit_exported_symbols target)
  set(kinds
      _Z _ZZ                     # Functions and variables, and the static variables of functions.
      _ZGV _ZGVZ                 # Their guards.
      "_ZT[ISTV]" "_ZT[ISV]Z"    # Type information and virtual tables.
      "_ZT[HW]"                  # What initializes and reaches a thread_local variable.
      "_ZThn?_" "_ZThn??_")      # Thunks, for a second base class.
  set(patterns "")
  foreach(kind IN LISTS kinds)
    foreach(qualifiers IN ITEMS "" "[KRO]" "K[RO]")  # Of a member function: const, & and &&.
      list(APPEND patterns "${kind}N${qualifiers}5ingot*")
    endforeach()
  endforeach()

  set(file ${PROJECT_BINARY_DIR}/exported_symbols.txt)
  if(APPLE)
    list(JOIN patterns "\n_" lines)
    file(CONFIGURE OUTPUT ${file} CONTENT "_@lines@\n" @ONLY)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbols_list,${file}")
  else()
    list(JOIN patterns ";\n    " lines)
    file(CONFIGURE OUTPUT ${file} CONTENT "{\n  global:\n    @lines@;\n  local: *;\n};\n" @ONLY)
    target_link_options(${target} PRIVATE "LINKER:--version-script=${file}")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${file})
endfunction()
