thaw_layer(runtime USES ops)
