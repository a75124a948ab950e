# Runs at install time, and gives a binary copies of its libraries that nothing else in the process can meet.
#
# The loader binds a symbol to the first library that has the name, and TensorFlow puts its own RE2, protobuf and others
# ahead of ours. Linking statically is no way out, since distributions' archives are missing or not position-independent,
# and RTLD_DEEPBIND would break a preloaded allocator. So the copies get file names and symbol names of their own.

function(thaw_dynamic_symbols result)
  execute_process(COMMAND nm --dynamic --portability ${ARGN} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
  # Type A is the name of a symbol version, and U a symbol that another library defines. Optional ones are w and v.
  string(REGEX MATCHALL "[^\n ]+ [B-TV-Za-z] " symbols "${table}")
  list(TRANSFORM symbols REPLACE "[@ ].*" "")
  set(${result} ${symbols} PARENT_SCOPE)
endfunction()

# BUILT is a binary in the build tree, and INSTALLED its copy under the prefix. The libraries go into FOLDER, which is
# relative to that copy. TAG is added to every name.
function(thaw_private_libraries built installed folder tag)
  set(runtime "^(ld-[^.]*|lib(c|m|dl|rt|pthread|gcc_s|atomic|stdc\\+\\+|c\\+\\+|c\\+\\+abi|unwind|[a-z]+san))\\.")
  cmake_path(ABSOLUTE_PATH installed BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  set(installed $ENV{DESTDIR}${installed})
  cmake_path(REPLACE_FILENAME installed ${folder} OUTPUT_VARIABLE destination)

  execute_process(COMMAND patchelf --help OUTPUT_VARIABLE help ERROR_VARIABLE help)
  if(NOT help MATCHES "--rename-dynamic-symbols")
    message(FATAL_ERROR "This needs patchelf 0.18 or later on the PATH: pip install patchelf")
  endif()

  execute_process(COMMAND ldd ${built} OUTPUT_VARIABLE links)
  if(NOT links MATCHES " => /" OR links MATCHES "not found")
    message(FATAL_ERROR "The libraries of ${built} are not all found:\n${links}")
  endif()
  string(REGEX MATCHALL "([^\t ]+ => )?/[^\n]+ \\(" links "${links}")
  file(MAKE_DIRECTORY ${destination})
  foreach(link ${links})
    string(REGEX REPLACE "^[^ ]+ => | \\($" "" path "${link}")
    cmake_path(GET path FILENAME name)
    if(name MATCHES "${runtime}")
      list(APPEND shared ${path})
    else()
      string(REPLACE ".so" "-${tag}.so" new_name ${name})
      file(COPY_FILE ${path} ${destination}/${new_name})
      file(CHMOD ${destination}/${new_name} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
      list(APPEND copies ${destination}/${new_name})
      list(APPEND new_names --replace-needed ${name} ${new_name})
    endif()
  endforeach()

  # What the C and C++ runtimes define too must stay one thing in the process.
  thaw_dynamic_symbols(symbols ${copies})
  thaw_dynamic_symbols(shared_symbols ${shared})
  list(REMOVE_ITEM symbols ${shared_symbols})
  list(REMOVE_DUPLICATES symbols)
  list(TRANSFORM symbols REPLACE ".+" "\\0 \\0.${tag}\n")
  file(WRITE ${destination}/symbols.txt ${symbols})

  macro(patchelf)
    execute_process(COMMAND patchelf ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
  endmacro()
  patchelf(--rename-dynamic-symbols ${destination}/symbols.txt ${installed} ${copies})
  patchelf(${new_names} --set-rpath $ORIGIN/${folder} ${installed})
  foreach(copy ${copies})
    cmake_path(GET copy FILENAME name)
    patchelf(${new_names} --set-soname ${name} --set-rpath $ORIGIN ${copy})
  endforeach()
  file(REMOVE ${destination}/symbols.txt)
endfunction()
