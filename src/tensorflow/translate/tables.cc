// A hash table that the model's initializer fills from constants, and that nothing changes afterwards.
#include <algorithm>
#include <tuple>
#include <utility>

#include "ops/lookup.h"
#include "tensorflow/control_flow.h"
#include "tensorflow/cut.h"
#include "tensorflow/translate/scope.h"
#include "tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

bool fills_table(const SourceNode& node) {
  return node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport");
}

/// Translates the nodes that fill tables, and the calls of functions that hold such nodes.
void fill_tables(Translation& translation) {
  const Source& source = translation.source();
  std::vector<TensorName> initializers;
  for (const SourceNode& node : source.nodes) {
    const auto callee = source.library.find(node.op.ends_with("PartitionedCall") ? node.attrs->function("f").name : "");
    if (fills_table(node) ||
        (callee != source.library.end() && std::ranges::any_of(callee->second.nodes, fills_table))) {
      initializers.push_back({node.name});
    }
  }
  Graph scratch;
  Scope(translation, scratch).translate(recover_control_flow(cut_graph(source, {}, initializers)), {});
}

Variable& table_of(Context& c) {
  Variable* table = c.symbol(0).variable;
  require(table && table->is_table, "only a HashTable is supported, and no table that can change");
  return *table;
}

Variable& filled_table(Context& c) {
  Variable& table = table_of(c);
  if (!std::exchange(c.scope().translation().has_filled_tables, true)) fill_tables(c.scope().translation());
  require(table.keys.has_value(), "the table '{}' is not filled from constants; a table is not read from a file",
          table.name);
  return table;
}

Results declare(Context& c) {
  Variable table{.name = variable_name(c.name(), c.attrs()), .dtype = c.attrs().dtype("value_dtype"), .is_table = true};
  return Symbols{{.variable = &c.scope().translation().declare(table)}};
}

Results fill(Context& c) {
  // A table that cannot be filled is refused only where it is read.
  Variable* table = c.symbol(0).variable;
  const auto constant = [&](size_t input) { return c.symbol(input).value ? c.input(input).constant() : nullptr; };
  if (!table || !table->is_table || !constant(1) || !constant(2) || constant(1)->size() != constant(2)->size())
    return {};
  const Expr order = c.input(1).ints(ops::ascending_order(*constant(1)));
  const Expr keys = gather(reshape(c.input(1), {-1}), order);
  const Expr values = gather(reshape(c.input(2), {-1}), order);
  if (keys.constant() && values.constant())
    std::tie(table->keys, table->saved) = std::tie(*keys.constant(), *values.constant());
  return {};
}

Results find(Context& c) {
  const Variable& table = filled_table(c);
  if (const Obstacle* obstacle = c.scope().translation().join(c.symbols())) return Symbols{{.obstacle = obstacle}};
  const Expr positions = emit(ops::FindKey{}, {c.input(1), c.constant(table.keys)});
  return gather(concat({c.constant(table.saved), reshape(c.input(2), {1})}, 0), positions);
}

Results as_string(Context& c) {
  const Attrs& attrs = c.attrs();
  if (c.input(0).dtype() == DType::String && attrs.integer("width", -1) <= 0) return c.input(0);
  const std::string fill = attrs.string("fill", "");
  require(fill.empty() || fill == "0", "the fill '{}' is not supported", fill);
  ops::AsString op{attrs.integer("width", -1), attrs.integer("precision", -1), 'f', fill == "0"};
  if (attrs.flag("scientific", false)) op.notation = 'e';
  if (attrs.flag("shortest", false)) op.notation = 'g';
  return emit(op, {c.input(0)});
}

}  // namespace

void add_table_ops(Table& table) {
  table.add("HashTable HashTableV2", declare);
  table.add_symbolic("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", fill);
  table.add_symbolic("LookupTableFind LookupTableFindV2", find);
  table.add_symbolic("LookupTableSize LookupTableSizeV2",
                     [](Context& c) { return c.constant(scalar_tensor(filled_table(c).keys.size())); });
  table.add("AsString", as_string);
}

}  // namespace thaw::tf
