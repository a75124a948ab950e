thaw_layer(media USES io ops LINKS GIF::GIF JPEG::JPEG PNG::PNG PkgConfig::libwebpdemux)
