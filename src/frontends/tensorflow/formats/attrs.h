#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontends/tensorflow/formats/tensor_proto.h"

namespace thaw::tf {

struct Body;

/// A number of TensorFlow's DataType.
struct DataType {
  int number = 0;
};

/// A function of the file's library, or one that was recovered from Switch and Merge.
struct FunctionRef {
  std::string name;
  std::shared_ptr<const Body> body;
};

using StoredTensor = std::variant<std::shared_ptr<const EncodedTensor>, Tensor>;

/// A single value is kept as a list of one.
struct Attr {
  std::variant<Ints, std::vector<bool>, std::vector<float>, std::vector<std::string>, std::vector<DataType>,
               std::vector<PartialShape>, std::vector<StoredTensor>, std::vector<FunctionRef>>
      values;
  bool is_list = false;
};

/// A node's attributes. Files leave out those that have their default, which the reader gives as `otherwise`.
/// An attribute of the wrong kind, or one that is absent and has no default, is refused by name.
class Attrs {
 public:
  using Map = std::map<std::string, Attr, std::less<>>;
  using Names = std::vector<std::string>;

  /// The same attributes. Each name that is asked of them, or of a copy, is added to `asked`.
  Attrs watched(Names& asked) const;

  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Map& all() const { return *attrs_; }
  void set(std::string name, Attr attr);
  template <class T>
  void set_one(std::string_view name, T value) {
    set(std::string(name), {std::vector<T>{std::move(value)}});
  }

  /// It must fit 32 bits, so that arithmetic on it is safe.
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  int64_t wide_integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  float real(std::string_view name, std::optional<float> otherwise = {}) const;
  bool flag(std::string_view name, std::optional<bool> otherwise = {}) const;
  std::string string(std::string_view name, const std::optional<std::string>& otherwise = {}) const;
  DType dtype(std::string_view name, std::optional<DType> otherwise = {}) const;
  DataType data_type(std::string_view name) const;
  /// Of unknown rank where absent.
  PartialShape shape(std::string_view name) const;
  Tensor tensor(std::string_view name) const;
  FunctionRef function(std::string_view name) const;
  /// A string that is one of `choices`, which are in the order of the enumerators.
  template <class Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> choices, std::string otherwise) const {
    const std::string chosen = string(name, std::move(otherwise));
    const auto* found = std::find(choices.begin(), choices.end(), chosen);
    require(found != choices.end(), ErrorKind::Unsupported, "the {} '{}' is not supported", name, chosen);
    return static_cast<Enum>(found - choices.begin());
  }

  // Lists are empty where absent.
  Ints ints(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;
  std::vector<std::string> strings(std::string_view name) const;
  std::vector<DataType> data_types(std::string_view name) const;
  std::vector<PartialShape> shapes(std::string_view name) const;
  std::vector<FunctionRef> functions(std::string_view name) const;

 private:
  const Attr* find(std::string_view name) const;
  template <class T>
  std::vector<T> list(std::string_view name) const;
  template <class T>
  T one(std::string_view name) const;
  template <class T>
  T one(std::string_view name, const std::optional<T>& otherwise) const;

  std::shared_ptr<Map> attrs_ = std::make_shared<Map>();  // Copies share it until one is changed.
  Names* asked_ = nullptr;
};

}  // namespace thaw::tf
