// A HashTable is filled once, and so is constant. A table that can change is three variables.
#include "frontends/tensorflow/translate/tables.h"

#include "core/concerning.h"
#include "frontends/tensorflow/loading/assets.h"
#include "frontends/tensorflow/loading/loader.h"
#include "frontends/tensorflow/loading/vocabulary.h"
#include "frontends/tensorflow/translate/scope.h"
#include "ops/control.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using ops::joined;
using ops::LookupTable;

Variable& table_at(const Context& c, size_t input = 0) {
  const Binding handle = c.binding(input);
  if (handle.obstacle) throw explain(*handle.obstacle);
  require(handle.variable && handle.variable->is(Variable::Kind::Table), "input {} is no table", input);
  return *handle.variable;
}

Variable& declare_table(Context& c) {
  Translation& translation = c.scope().translation();
  Variable::Id id = Variable::Id::of(c.op(), c.name(), c.attrs());
  const bool shares_by_node = c.attrs().flag("use_node_name_sharing", false);
  if (!shares_by_node && c.attrs().string("shared_name", "").empty()) id.name = translation.unique_name(c.name());
  return translation.declare({id, c.name(), c.attrs().dtype("value_dtype")});
}

Results declare_fixed(Context& c) {
  Variable& table = declare_table(c);
  table.blank = Tensor(c.attrs().dtype("key_dtype"), {0});
  return Bindings{{.variable = &table}};
}

void declare_parts(Context& c, Variable& table) {
  const PartialShape value_shape = c.attrs().shape("value_shape");
  const DType key_dtype = c.attrs().dtype("key_dtype");
  if (!table.parts.empty()) return;
  for (size_t i = 0; i < c.input_count(); ++i) {
    require(c.input(i).constant(), ErrorKind::Unsupported, "its empty key and its deleted key must be constants");
    table.reserved_keys.push_back(*c.input(i).constant());
  }
  const Shape key_shape = table.reserved_keys.empty() ? Shape() : table.reserved_keys[0].shape();
  const LookupTable empty = LookupTable::empty(key_dtype, key_shape, table.dtype, value_shape.value_or(Shape()));
  for (const Tensor& blank : empty.parts()) {
    const Variable::Id id{Variable::Kind::TablePart, table.id.container,
                          text("{}:{}", table.id.name, table.parts.size())};
    const Shape shape = joined({-1}, ops::part(blank.shape(), 1));
    table.parts.push_back(&c.scope().translation().declare(
        {.id = id, .node = c.name(), .dtype = blank.dtype(), .shape = shape, .blank = blank}));
  }
}

Results declare_mutable(Context& c) {
  Variable& table = declare_table(c);
  declare_parts(c, table);
  // An anonymous table is new each time that its node runs. Only one of a SavedModel's objects is made once, at load.
  const Translation& translation = c.scope().translation();
  const bool is_object = translation.calls.empty() && !translation.source().load_info.object_graph.objects.empty();
  if (c.op().starts_with("Anonymous") && !is_object) {
    for (Variable* part : table.parts) c.scope().write(*part, {c.constant(part->blank).value()});
  }
  return Bindings{{.variable = &table}};
}

Exprs constants(const Context& c, const std::vector<Tensor>& tensors) {
  Exprs values;
  for (const Tensor& tensor : tensors) values.push_back(c.constant(tensor));
  return values;
}

/// A translator for an op on the table at input 0. `action` gets the table's tensors, and may change them.
Translator with_table(bool writes, std::function<Exprs(Context&, Exprs&)> action) {
  return [writes, action = std::move(action)](Context& c) -> Results {
    Scope& scope = c.scope();
    if (c.binding(0).obstacle) return Bindings(2, {.obstacle = scope.translation().join(c.bindings())});
    const std::vector<Variable*>& parts = table_at(c).parts;
    require(!writes || !parts.empty(), "a HashTable cannot change");
    Exprs table = parts.empty() ? constants(c, fixed_table(c, 0)->parts()) : Exprs();
    Bindings needed;
    for (Variable* part : parts) needed.push_back(scope.read(*part));
    for (size_t i = 1; i < c.input_count(); ++i) needed.push_back(scope.resolve(c.binding(i)));
    if (const Obstacle* obstacle = scope.translation().join(needed)) {
      for (size_t i = 0; writes && i < parts.size(); ++i) scope.write(*parts[i], {.obstacle = obstacle});
      return Bindings(2, {.obstacle = obstacle});
    }
    for (size_t i = 0; i < parts.size(); ++i) table.emplace_back(scope.builder(), needed[i].value);
    const Exprs results = action(c, table);
    for (size_t i = 0; writes && i < parts.size(); ++i) scope.write(*parts[i], {table[i].value()});
    return results;
  };
}

/// A dense table holds its reserved keys in no row, and TensorFlow refuses them.
Expr keys_at(const Context& c, size_t input) {
  using enum ops::Binary::Kind;
  for (const Tensor& reserved : table_at(c).reserved_keys) {
    const Expr differs = binary(NotEqual, c.input(input), c.constant(reserved));
    emit_all(ops::Assert{"the empty key or the deleted key is used as a key"},
             {reserved.rank() == 0 ? differs : reduce(ops::Reduce::Kind::Max, differs, {-1})});
  }
  return c.input(input);
}

Exprs find(Context& c, const Exprs& table) {
  return emit_all(ops::TableFind{}, joined(table, {keys_at(c, 1), c.input(2)}));
}

Exprs size(Context& /*c*/, const Exprs& table) { return {gather(table[0], table[0].integer(0))}; }

Exprs export_entries(Context& c, const Exprs& table) {
  require(table_at(c).reserved_keys.empty(), ErrorKind::Unsupported, "a dense table's buckets cannot be exported");
  const Expr rows = range_to(size(c, table)[0]);
  return {gather(table[1], rows), gather(table[2], rows)};
}

Exprs insert(Context& c, Exprs& table) {
  table = emit_all(ops::TableInsert{}, joined(table, {keys_at(c, 1), c.input(2)}));
  return {};
}

Exprs remove(Context& c, Exprs& table) {
  table = emit_all(ops::TableRemove{}, joined(table, {keys_at(c, 1)}));
  return {};
}

Exprs replace_entries(Context& c, Exprs& table) {
  const Variable& handle = table_at(c);
  for (size_t i = 0; i < table.size(); ++i) table[i] = c.constant(handle.parts[i]->blank);
  table = emit_all(ops::TableInsert{}, joined(table, c.inputs(1, 3)));
  for (const Tensor& reserved : handle.reserved_keys)
    table = emit_all(ops::TableRemove{}, joined(table, {c.constant(reserved)}));
  return {};
}

/// A HashTable that cannot be filled is refused only where it is read.
Results fill(Context& c, size_t input_count, const Loader::TableMaker& make) {
  Variable* table = c.binding(0).variable;
  if (!table || !table->is(Variable::Kind::Table)) return {};
  Scope& scope = c.scope();
  Bindings inputs;
  std::vector<Tensor> known;
  for (size_t i = 1; i <= input_count; ++i) {
    const Value* value = inputs.emplace_back(scope.resolve(c.binding(i))).value;
    if (value && value->constant()) known.push_back(*value->constant());
  }
  if (scope.translation().is_loading()) {
    scope.translation().loader().fill_table(*table, inputs, make, scope);
  } else if (!table->contents && known.size() == input_count) {
    table->contents = std::make_shared<const LookupTable>(make(known));
  }
  return {};
}

Results fill_from_tensors(Context& c) {
  const Variable* table = c.binding(0).variable;
  if (table && !table->parts.empty()) return with_table(true, replace_entries)(c);
  return fill(c, 2, [](const std::vector<Tensor>& in) { return LookupTable::of(in[0], in[1]); });
}

Results fill_from_file(Context& c) {
  const Attrs& attrs = c.attrs();
  VocabularyFormat format{.key = {attrs.integer("key_index")},
                          .value = {attrs.integer("value_index")},
                          .size = attrs.wide_integer("vocab_size", -1),
                          .offset = attrs.wide_integer("offset", 0),
                          .delimiter = attrs.string("delimiter", "\t")};
  if (c.binding(0).obstacle) return {};
  const Variable& table = table_at(c);
  require(table.parts.empty(), "only a HashTable can be filled from a file");
  format.key.dtype = table.blank.dtype();
  format.value.dtype = table.dtype;
  return fill(c, 1, [format, &source = c.scope().translation().source()](const std::vector<Tensor>& in) {
    return read_vocabulary(asset_file(source.assets, *in[0].reshaped({}).data<std::string>()), format);
  });
}

/// With any path but an asset's, it is an op that thaw does not run.
Results read_file(Context& c) {
  Translation& translation = c.scope().translation();
  const Tensor* path = c.input(0).constant();
  const Assets& assets = translation.source().assets;
  if (!path || path->size() != 1 || !names_asset(assets, *path->data<std::string>()))
    return Bindings{{.obstacle = translation.add({c.scope().builder().name(), c.op()})}};
  return c.constant(scalar_tensor(read_asset(asset_file(assets, *path->data<std::string>()))));
}

}  // namespace

std::shared_ptr<const LookupTable> fixed_table(Context& c, size_t input) {
  const Variable& table = table_at(c, input);
  require(table.parts.empty(), ErrorKind::Unsupported, "it needs a HashTable, and '{}' can change", table.node);
  const std::shared_ptr<const LookupTable> loaded = concerning(
      text("the table '{}'", table.node), [&] { return c.scope().translation().loader().table_contents(table); });
  require(loaded || table.contents, ErrorKind::Unsupported, "the table '{}' is not filled when the model is loaded",
          table.node);
  return loaded ? loaded : table.contents;
}

void add_table_ops(Table& table) {
  table.add("AnonymousHashTable HashTable HashTableV2", declare_fixed);
  table.add(
      "MutableHashTable MutableHashTableV2 MutableHashTableOfTensors MutableHashTableOfTensorsV2 "
      "MutableDenseHashTable MutableDenseHashTableV2 AnonymousMutableHashTable AnonymousMutableHashTableOfTensors "
      "AnonymousMutableDenseHashTable",
      declare_mutable);
  table.add_with_bindings("InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2", fill_from_tensors);
  table.add_with_bindings("InitializeTableFromTextFile InitializeTableFromTextFileV2", fill_from_file);
  table.add_with_bindings("LookupTableFind LookupTableFindV2", with_table(false, find));
  table.add_with_bindings("LookupTableSize LookupTableSizeV2", with_table(false, size));
  table.add_with_bindings("LookupTableExport LookupTableExportV2", with_table(false, export_entries));
  table.add_with_bindings("LookupTableInsert LookupTableInsertV2", with_table(true, insert));
  table.add_with_bindings("LookupTableRemoveV2", with_table(true, remove));
  table.add("ReadFile", read_file);
}

}  // namespace thaw::tf
