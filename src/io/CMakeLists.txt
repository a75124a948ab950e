thaw_layer(io USES core LINKS PkgConfig::minizip)
