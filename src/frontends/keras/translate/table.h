#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "frontends/keras/formats/json.h"

namespace thaw::keras {

class Context;
struct Results;

using Translator = std::function<Results(Context&)>;

/// How many weights a layer has itself. An `.h5` file has one list for all the layers of a nested model.
struct WeightCount {
  int learned = 0;
  /// Those that no optimizer changes, which come last.
  int statistics = 0;
};

template <int kLearned>
WeightCount so_many(const Json& /*config*/) {
  return {kLearned};
}

template <int kKernels>
WeightCount with_bias(const Json& config) {
  return {kKernels + (config["use_bias"].as_bool(true) ? 1 : 0)};
}

struct Definition {
  Translator translate;
  WeightCount (*count)(const Json& config) = so_many<0>;
  /// Its result has the mask of its first input.
  bool keeps_mask = false;
  /// The folders of a `.keras` file that hold its weights, under its own.
  std::vector<std::string> stores = {""};
  /// Its heading in the manual.
  std::string family;
};

class Table {
 public:
  /// Names the family of what is added next.
  void begin(std::string family) { family_ = std::move(family); }
  /// `ops` holds one class or function, or several with spaces between them.
  void add(std::string_view ops, Definition definition);
  void add(std::string_view ops, Translator translator) { add(ops, Definition{std::move(translator)}); }

  const std::map<std::string, Definition, std::less<>>& definitions() const { return definitions_; }

 private:
  std::map<std::string, Definition, std::less<>> definitions_;
  std::string family_;
};

/// Every layer and function that thaw knows.
const Table& builtin_layers();
/// Null for any other.
const Definition* find_definition(const std::string& op);

// One family to a file.
void add_activation_layers(Table& table);
void add_array_functions(Table& table);
void add_attention_layers(Table& table);
void add_audio_layers(Table& table);
void add_category_layers(Table& table);
void add_convolution_layers(Table& table);
void add_core_layers(Table& table);
void add_image_layers(Table& table);
void add_math_functions(Table& table);
void add_merging_layers(Table& table);
void add_network_functions(Table& table);
void add_normalization_layers(Table& table);
void add_picture_functions(Table& table);
void add_pooling_layers(Table& table);
void add_recurrent_layers(Table& table);
void add_regularization_layers(Table& table);
void add_reshaping_layers(Table& table);

}  // namespace thaw::keras
