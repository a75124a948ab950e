#pragma once

// A Keras model in one form, whichever dialect its config is in.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontends/keras/formats/json.h"
#include "frontends/keras/formats/version.h"
#include "frontends/keras/formats/weights.h"
#include "graph/type.h"

namespace thaw::keras {

struct Definition;
struct Network;

struct Layer {
  std::string name;
  std::string class_name;
  /// What it computes: a class, or a function such as "tf.math.add", "keras.ops.Add" or "tf.raw_ops.AddV2".
  std::string op;
  /// Null for a model, and for what thaw does not know.
  const Definition* definition = nullptr;
  /// With the keys of Keras 2 in place of those of Keras 1, and without the configs of its parts.
  Json config;
  /// Present for a model.
  std::unique_ptr<Network> network;
  /// What it wraps: cells, a layer, or a layer that is its activation.
  std::vector<Layer> parts;
  /// Of a part, the attribute of its owner that holds it, such as "cell" or "backward_layer".
  std::string role;
  /// Equal, and not empty, for the copies of a layer that several nested models share.
  std::string shared_id;
  /// Tells it from all others in the file, as its name may not.
  int64_t id = 0;

  /// Its own, in the order that Keras makes them.
  StoredWeights weights;
  /// Its path in a `.keras` file.
  std::string folder;
  /// Why its weights could not be found, if so.
  std::string fault;

  bool is_input() const { return op == "InputLayer"; }
  bool is_unknown() const { return !definition && !network; }
  /// Keras 3's operations stand among the layers, but are none.
  bool is_operation() const { return op.starts_with("keras.ops."); }
  /// The layers of a model, or else its parts.
  std::vector<Layer>& children();
  const std::vector<Layer>& children() const;
  /// Null if it has no part in this role.
  const Layer* part(std::string_view wanted) const;
};

/// A result of a call.
struct Port {
  size_t call = 0;
  size_t output = 0;

  auto operator<=>(const Port&) const = default;
};

/// As in Python. A tensor in them is a place in a list of tensors.
struct Arguments {
  Json positional = Json::of_list({});
  Json keywords;

  /// One argument: a tensor, or a list of several.
  static Arguments of_tensors(size_t count);
};

/// One use of a layer. An input layer has one, which reads nothing.
struct Call {
  size_t layer = 0;
  /// Counts the calls of its layer from 0.
  size_t number = 0;
  Arguments arguments;
  std::vector<Port> reads;
  /// The types of those results that the config states.
  std::map<size_t, Type> declared;
};

/// An input or an output of a model.
struct End {
  Port port;
  /// Where the model takes or gives a dictionary.
  std::string key;
};

/// A Sequential or a functional model.
struct Network {
  std::vector<Layer> layers;
  /// Each comes after those that it reads.
  std::vector<Call> calls;
  std::vector<End> inputs;
  std::vector<End> outputs;
};

/// All that a file says.
struct Source {
  std::string format;
  Version version;
  /// Theano flips kernels, and pads in its own way.
  bool is_from_theano = false;
  Layer model;
  std::function<std::optional<std::string>(const std::string&)> asset;
};

/// By NumPy's name, TensorFlow's, or a policy's. Absent for any other.
std::optional<DType> dtype_named(const Json& name);

/// The tensors, arrays and other plain values in nested lists and dictionaries, in the order of Keras's `flatten`.
std::vector<const Json*> leaves_of(const Json& value);

}  // namespace thaw::keras
