find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
pkg_check_modules(MINIZIP REQUIRED IMPORTED_TARGET minizip)

thaw_layer(io USES core LINKS JPEG::JPEG PNG::PNG PkgConfig::MINIZIP)
