thaw_layer(frontends USES io ops)
