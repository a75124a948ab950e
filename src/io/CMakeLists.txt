thaw_layer(io USES core LINKS JPEG::JPEG PNG::PNG PkgConfig::minizip)
