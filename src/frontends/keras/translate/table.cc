#include "frontends/keras/translate/table.h"

#include <algorithm>

#include "frontends/keras/translate/context.h"

namespace thaw::keras {

void Table::add(std::string_view ops, Definition definition) {
  definition.family = family_;
  while (!ops.empty()) {
    const std::string_view op = ops.substr(0, ops.find(' '));
    require(definitions_.emplace(op, definition).second, "{} is in the table twice", op);
    ops.remove_prefix(std::min(op.size() + 1, ops.size()));
  }
}

const Table& builtin_layers() {
  static const Table kTable = [] {
    Table table;
    for (const auto add_family :
         {add_activation_layers, add_array_functions, add_attention_layers, add_audio_layers, add_category_layers,
          add_convolution_layers, add_core_layers, add_image_layers, add_math_functions, add_merging_layers,
          add_network_functions, add_normalization_layers, add_picture_functions, add_pooling_layers,
          add_recurrent_layers, add_regularization_layers, add_reshaping_layers}) {
      add_family(table);
    }
    return table;
  }();
  return kTable;
}

const Definition* find_definition(const std::string& op) {
  // A function of TensorFlow 1 mostly differs only in the names of its arguments.
  constexpr std::string_view kOld = "tf.compat.v1.";
  const auto& definitions = builtin_layers().definitions();
  auto found = definitions.find(op);
  if (found == definitions.end() && op.starts_with(kOld)) found = definitions.find("tf." + op.substr(kOld.size()));
  return found == definitions.end() ? nullptr : &found->second;
}

}  // namespace thaw::keras
