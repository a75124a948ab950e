thaw_layer(media USES io ops LINKS JPEG::JPEG PNG::PNG)
