# The one layer that sees the backends.
thaw_layer(backend_registry USES runtime LINKS thaw_cpu thaw_opencl)
