thaw_layer(fusion USES ops)
