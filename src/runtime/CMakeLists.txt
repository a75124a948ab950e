thaw_layer(runtime USES ops LINKS PkgConfig::libcpuinfo Threads::Threads)
