# The one layer that sees the front ends.
thaw_layer(frontend_registry USES frontends LINKS thaw_keras thaw_tensorflow)
