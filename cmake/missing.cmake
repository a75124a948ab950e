# thaw_stop_if_missing(things...)
#
# Unless the list is empty, ends the configuration with the one command that installs all that this build needs.
function(thaw_stop_if_missing)
  if(NOT ARGN)
    return()
  endif()
  set(groups build)
  if(THAW_EXTENSION)
    string(APPEND groups "|wheel")
  endif()
  if(THAW_SERVER)
    string(APPEND groups "|serve")
  endif()
  if(THAW_TESTS)
    string(APPEND groups "|test")
  endif()
  file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt packages REGEX "^(${groups}) ")
  list(TRANSFORM packages REPLACE "^[a-z]+ " "")
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages " " packages)
  list(JOIN ARGN ", " missing)
  # CMake does not wrap a line that begins with a space.
  message(FATAL_ERROR "thaw cannot be built without: ${missing}.\n"
                      "On Debian and Ubuntu, run this as root. Elsewhere, install the equivalents.\n"
                      " apt-get update && apt-get install -y ${packages}\n")
endfunction()
