#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/keras/model/network.h"

namespace thaw::keras {

/// A call, in a model whose nested models are spelled out. Its ports are those of steps.
struct Step {
  enum class Kind : std::uint8_t {
    Input,  ///< Of the whole model.
    Entry,  ///< An input of a nested model. It reads a tensor, and perhaps its mask.
    Exit,   ///< A nested model itself, which hands on the outputs that it reads.
    Layer,
  };

  Kind kind;
  /// "base/conv" lies inside the model "base", and "dense@2" is a layer's second call.
  std::string name;
  const Layer* layer;
  const Call* call;
  std::vector<Port> reads;
  /// It, or a model around it, is called with training=True.
  bool is_training = false;
};

struct Program {
  explicit Program(const Network& network);

  /// For each step, whether the `wanted` ports need it when those in `fed` are given.
  std::vector<bool> needed_steps(const std::vector<Port>& wanted, const std::set<Port>& fed) const;

  /// Each comes after those that it reads.
  std::vector<Step> steps;
  std::vector<End> inputs;
  std::vector<End> outputs;
};

/// The names of a program's tensors.
class Names {
 public:
  explicit Names(const Program& program);

  /// Takes a key of the `ends` too. Refuses a name that does not exist, or that several nested layers have.
  Port resolve(const std::string& name, const std::vector<End>& ends) const;
  std::string name_of(Port port) const;

 private:
  const Program& program_;
  std::map<std::string, size_t, std::less<>> full_;
  std::multimap<std::string, size_t, std::less<>> bare_;
};

}  // namespace thaw::keras
