thaw_layer(passes USES ops)
