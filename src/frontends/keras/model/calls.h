#pragma once

#include "frontends/keras/model/network.h"

namespace thaw::keras {

/// Gives a functional model, which has its layers, its calls and its ends. `entries` are those of the layers.
void connect_layers(Network& network, const std::vector<Json>& entries, const Json& config, const Version& version);

/// Notes the rank that the layer of this entry was built for, if it states one, as that of a result of `producer`.
void declare_input(const Json& entry, Call& producer, size_t output);

}  // namespace thaw::keras
