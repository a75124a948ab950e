#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frontends/tensorflow/formats/source.h"

// What TensorFlow declares of its ops, whether or not thaw supports them.
namespace thaw::tf {

struct OpOutput {
  /// That of the op's output argument, which several outputs may share. Empty where it is not known.
  std::string name;
  DataType type;
};

/// An op that neither thaw nor the file knows is taken to have one output, of its attribute T or else float.
std::vector<OpOutput> declared_outputs(const SourceNode& node, const Source& source);

struct OpAttribute {
  enum class Role : std::uint8_t {
    Setting,
    OfInputs,  ///< Their number or their dtypes.
    OutputType,
  };
  std::string_view name;
  Role role = Role::Setting;
  /// Numbers as printf's %g, flags as 0 or 1, lists with commas, and a shape of unknown rank as nothing.
  std::optional<std::string_view> default_value;
};

/// An unknown op is taken to have only T.
std::vector<OpAttribute> declared_attributes(std::string_view op);

}  // namespace thaw::tf
