#include "frontends/tensorflow/translate/variable.h"

namespace thaw::tf {

Variable::Id Variable::Id::of(std::string_view op, const std::string& node, const Attrs& attrs) {
  Kind kind = op == "VarHandleOp" ? Kind::Resource : Kind::Reference;
  if (op.find("HashTable") != std::string_view::npos) kind = Kind::Table;
  const std::string container = attrs.string("container", "");
  const std::string shared = attrs.string("shared_name", "");
  return {kind, container.empty() ? "localhost" : container, shared.empty() ? node : shared};
}

std::string Variable::Id::key() const {
  if (kind == Kind::Resource && container == "localhost") return name;
  return text("{} ({} in {})", name,
              kind == Kind::Resource    ? "resource"
              : kind == Kind::Reference ? "reference"
              : kind == Kind::TablePart ? "table"
                                        : "array",
              container);
}

}  // namespace thaw::tf
