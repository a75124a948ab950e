thaw_layer(graph USES core)
