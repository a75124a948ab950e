thaw_layer(io USES core LINKS PkgConfig::minizip ${CSV})
target_include_directories(thaw_io SYSTEM PRIVATE ${CSV_INCLUDE})
