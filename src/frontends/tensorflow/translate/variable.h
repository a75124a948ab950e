#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "frontends/tensorflow/formats/attrs.h"

namespace thaw::ops {
class LookupTable;
}

namespace thaw::tf {

/// Something that nodes share and may change.
struct Variable {
  enum class Kind : std::uint8_t {
    Resource,
    Reference,  ///< A TensorFlow 1 variable, which any op may read as if it were a tensor.
    Table,
    TablePart,  ///< One of the tensors of a table that can change.
    TensorArray,
    Feed,  ///< A tensor that is fed inside a function.
  };

  /// Nodes with the same id mean the same variable.
  struct Id {
    /// TensorFlow 2's name for any variable that is not shared.
    static constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    Kind kind = Kind::Resource;
    std::string container;
    std::string name;

    /// For a node that declares a variable or a table.
    static Id of(std::string_view op, const std::string& node, const Attrs& attrs);
    /// What the other cuts of the file know it by.
    std::string key() const;
    auto operator<=>(const Id&) const = default;
  };

  Id id;
  /// The first node that declared it.
  std::string node;
  DType dtype = DType::Float32;
  PartialShape shape;
  /// Its value when the program starts. It is computed when first needed.
  Tensor initial;
  /// For a table that a run fills.
  std::shared_ptr<const ops::LookupTable> contents;
  /// For a table that can change: its slots, keys and values.
  std::vector<Variable*> parts;
  /// For a dense one: the keys that mark the free rows in its checkpoint.
  std::vector<Tensor> reserved_keys;
  /// For a part, what it holds while the table is empty. For a HashTable, no keys of the right dtype.
  Tensor blank;
  /// Where it is written: its place in the state of a scope.
  std::optional<size_t> place;
  /// Which feed it is, if it is one.
  std::optional<size_t> feed;

  bool is(Kind kind) const { return id.kind == kind; }
};

}  // namespace thaw::tf
