#pragma once

// Gives each layer of a model its weights, from either layout of a WeightIndex. None is read.

#include "frontends/keras/model/network.h"

namespace thaw::keras {

void assign_groups(Network& network, const std::vector<WeightIndex::Group>& groups, const Version& version);
void assign_folders(Layer& model, const std::map<std::string, StoredWeights>& folders, const Version& version);

/// As Keras spells a class in a path: "p_re_lu", "conv_lstm2d".
std::string snake_case(std::string_view class_name);

}  // namespace thaw::keras
