// A hash table that is filled once, and that nothing changes afterwards.
#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/translate/scope.h"
#include "frontends/tensorflow/translate/table.h"
#include "ops/lookup.h"

namespace thaw::tf {
namespace {

Variable* table_at(const Context& c) {
  Variable* table = c.binding(0).variable;
  return table && table->is(Variable::Kind::Table) ? table : nullptr;
}

TableContents contents_of(Context& c) {
  Variable* table = table_at(c);
  require(table != nullptr, "only a HashTable is supported, and no table that can change");
  Translation& translation = c.scope().translation();
  const std::optional<TableContents> loaded = translation.loader().table_contents(*table);
  require(loaded || table->contents, ErrorKind::Unsupported,
          "the table '{}' is not filled when the model is loaded, or is filled from a file, which thaw does not read",
          table->node);
  return loaded ? *loaded : *table->contents;
}

Results declare(Context& c) {
  Translation& translation = c.scope().translation();
  Variable::Id id = Variable::Id::of(c.op(), c.name(), c.attrs());
  const bool shares_by_node = c.attrs().flag("use_node_name_sharing", false);
  if (!shares_by_node && c.attrs().string("shared_name", "").empty()) id.name = translation.unique_name(c.name());
  return Bindings{{.variable = &translation.declare({id, c.name(), c.attrs().dtype("value_dtype")})}};
}

/// A table that cannot be filled is refused only where it is read.
Results fill(Context& c) {
  Variable* table = table_at(c);
  if (!table) return {};
  Scope& scope = c.scope();
  const Binding keys = scope.resolve(c.binding(1));
  const Binding values = scope.resolve(c.binding(2));
  if (scope.translation().is_loading()) {
    scope.translation().loader().fill_table(*table, keys, values, scope);
  } else if (!table->contents && keys.value && keys.value->constant() && values.value && values.value->constant()) {
    table->contents = TableContents::of(*keys.value->constant(), *values.value->constant());
  }
  return {};
}

Results find(Context& c) {
  const TableContents table = contents_of(c);
  if (const Obstacle* obstacle = c.scope().translation().join(c.bindings())) return Bindings{{.obstacle = obstacle}};
  const Expr positions = emit(ops::FindKey{}, {c.input(1), c.constant(table.keys)});
  return gather(concat({c.constant(table.values), reshape(c.input(2), {1})}, 0), positions);
}

Results as_string(Context& c) {
  const Attrs& attrs = c.attrs();
  const std::string fill = attrs.string("fill", "");
  ops::AsString op{attrs.integer("width", -1), attrs.integer("precision", -1), 'f', fill == "0"};
  if (attrs.flag("scientific", false)) op.notation = 'e';
  if (attrs.flag("shortest", false)) op.notation = 'g';
  if (c.input(0).dtype() == DType::String && op.width <= 0) return c.input(0);
  require(fill.empty() || fill == "0", ErrorKind::Unsupported, "the fill '{}' is not supported", fill);
  return emit(op, {c.input(0)});
}

}  // namespace

void add_table_ops(Table& table) {
  table.add("HashTable HashTableV2", declare);
  table.add_with_bindings("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", fill);
  table.add_with_bindings("LookupTableFind LookupTableFindV2", find);
  table.add_with_bindings("LookupTableSize LookupTableSizeV2",
                          [](Context& c) { return c.constant(scalar_tensor(contents_of(c).keys.size())); });
  table.add("AsString", as_string);
}

}  // namespace thaw::tf
