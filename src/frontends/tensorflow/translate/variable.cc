#include "frontends/tensorflow/translate/variable.h"

#include "ops/gather.h"
#include "ops/lookup.h"

namespace thaw::tf {

TableContents TableContents::of(const Tensor& keys, const Tensor& values) {
  require(keys.size() == values.size(), "a table is given {} keys and {} values", keys.size(), values.size());
  const auto pick = [](const Tensor& items, const Tensor& positions) {
    return Op(ops::Gather{})({items.reshaped({items.size()}), positions, scalar_tensor(0)})[0];
  };
  const Tensor order = vector_tensor(ops::ascending_order(keys));
  TableContents table{pick(keys, order), pick(values, order)};
  const Tensor first_of_each = Op(ops::FindKey{})({table.keys, table.keys})[0];
  require(identical(pick(table.values, first_of_each), table.values), "a table is given two values for one key");
  return table;
}

Variable::Id Variable::Id::of(std::string_view op, const std::string& node, const Attrs& attrs) {
  Kind kind = op == "VarHandleOp" ? Kind::Resource : Kind::Reference;
  if (op.starts_with("HashTable")) kind = Kind::Table;
  const std::string container = attrs.string("container", "");
  const std::string shared = attrs.string("shared_name", "");
  return {kind, container.empty() ? "localhost" : container, shared.empty() ? node : shared};
}

std::string Variable::Id::key() const {
  if (kind == Kind::Resource && container == "localhost") return name;
  return text("{} ({} in {})", name,
              kind == Kind::Resource    ? "resource"
              : kind == Kind::Reference ? "reference"
                                        : "array",
              container);
}

}  // namespace thaw::tf
