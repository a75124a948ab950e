#include "frontends/tensorflow/loading/loader.h"

#include <utility>

#include "frontends/tensorflow/control_flow/recover.h"
#include "frontends/tensorflow/cut/cut.h"
#include "frontends/tensorflow/loading/conventions.h"
#include "ops/hash_table.h"
#include "runtime/evaluator.h"

namespace thaw::tf {

struct Loader::Program {
  enum class Stage : std::uint8_t { Restore, Init, Done, StrayTables };
  struct Fill {
    Bindings inputs;
    TableMaker make;
    Stage stage;
  };

  explicit Program(Translation& translation) : scope(translation, graph) {}

  Value* add_input(const std::string& name, const Type& type, std::function<Tensor()> read) {
    Value* input = graph.add_input(name, type);
    inputs.emplace(input, std::move(read));
    return input;
  }

  Graph graph;
  Scope scope;
  std::map<const Value*, std::function<Tensor()>> inputs;
  runtime::Evaluator evaluator{[this](const Value& input) { return inputs.at(&input)(); }};
  Stage stage = Stage::Restore;
  /// Null where the file does not say which tensor takes it.
  Value* prefix = nullptr;
  /// The state before the first node.
  Bindings unwritten;
  std::map<Variable::Id, Binding> values;
  std::map<Variable::Id, std::vector<Fill>> fills;
  std::map<Variable::Id, std::shared_ptr<const ops::LookupTable>> tables;
};

Loader::Loader(const Source& source, const frontends::ImportRequest& request)
    : source_(source), saved_(source), translation_(source, request, *this, nullptr) {}

Loader::~Loader() = default;

void Loader::load() {
  if (!std::exchange(has_started_, true)) {
    try {
      const Saver saver = find_saver(source_, saved_);
      const std::vector<TensorName> feeds(saver.prefix ? 1 : 0, saver.prefix.value_or(TensorName{}));
      const Body restore = recover_control_flow(cut_targets(source_, feeds, {saver.restore_op}));
      const Body init = recover_control_flow(cut_targets(source_, {}, init_ops(source_)));
      do {
        translate_program(restore, saver.prefix.has_value(), init);
      } while (!program_->scope.knows_all_state());
    } catch (const Error& error) {
      failure_ = error;
    }
  }
  if (failure_) fail(failure_->kind(), "the model's restore op or init op cannot be followed: {}", failure_->what());
}

void Loader::translate_program(const Body& restore, bool takes_prefix, const Body& init) {
  program_ = std::make_unique<Program>(translation_);
  Program& program = *program_;
  Bindings& state = program.scope.state;
  for (Variable* variable : translation_.written()) {
    const auto read = [this, variable] { return translation_.initial_value(*variable); };
    state.push_back(variable->is(Variable::Kind::TensorArray)
                        ? program.scope.read(*variable)
                        : Binding{program.add_input(variable->node, Type::of(variable->dtype, variable->shape), read)});
  }
  program.unwritten = state;

  if (takes_prefix) {
    program.prefix = program.add_input("", {DType::String, Dims{}},
                                       []() -> Tensor { fail("a model may not compute with its checkpoint's path"); });
  }
  program.scope.translate(restore, takes_prefix ? Bindings{{program.prefix}} : Bindings{});
  const Bindings restored = state;

  program.stage = Program::Stage::Init;
  program.scope.translate(init, {});
  for (size_t i = 0; i < state.size(); ++i) {
    // Only an init op overrules the checkpoint.
    const Variable& variable = *translation_.written()[i];
    const bool keeps = source_.load_info.init_op.empty() &&
                       (restored[i].value != program.unwritten[i].value || saved_.entry_of(variable));
    program.values[variable.id] = keeps ? restored[i] : state[i];
  }
  program.stage = Program::Stage::Done;
}

Tensor Loader::evaluate(Binding binding) {
  if (binding.obstacle) {
    const frontends::Untranslatable cause = explain(*binding.obstacle);
    fail(cause.kind(), "its value comes from the model's restore op or init op, where {}", cause.what());
  }
  return program_->evaluator.evaluate(*binding.value);
}

Tensor Loader::loaded_value(const Variable& variable) {
  load();
  const auto written = program_->values.find(variable.id);
  return written != program_->values.end() ? evaluate(written->second) : saved_value(variable);
}

std::shared_ptr<const ops::LookupTable> Loader::table_contents(const Variable& table) {
  load();
  Program& program = *program_;
  if (const auto known = program.tables.find(table.id); known != program.tables.end()) return known->second;
  if (!program.fills.contains(table.id) && program.stage == Program::Stage::Done) {
    program.stage = Program::Stage::StrayTables;
    program.scope.translate(recover_control_flow(cut_targets(source_, {}, stray_table_initializers(source_))), {});
  }
  const auto fills = program.fills.find(table.id);
  if (fills == program.fills.end()) return nullptr;

  // As in TensorFlow, a table keeps what it is given first. Stray initializers have no order.
  const auto contents_of = [&](const Program::Fill& fill) {
    std::vector<Tensor> inputs;
    for (const Binding& input : fill.inputs) inputs.push_back(evaluate(input));
    return fill.make(inputs);
  };
  const auto first = std::make_shared<const ops::LookupTable>(contents_of(fills->second[0]));
  for (size_t i = 1; fills->second[0].stage == Program::Stage::StrayTables && i < fills->second.size(); ++i) {
    require(contents_of(fills->second[i]).has_same_entries(*first),
            "the table '{}' has initializers that differ, and no init op says which one runs", table.node);
  }
  return program.tables[table.id] = first;
}

bool Loader::is_initialized(const Variable& variable, Scope& scope) {
  if (saved_.entry_of(variable)) return true;
  const Bindings& state = program_->scope.state;
  if (!variable.place || *variable.place >= state.size()) return false;
  const Value* value = state[*variable.place].value;
  const bool is_written = value != program_->unwritten[*variable.place].value;
  require(is_written ? value && value->producer().regions().empty() : &scope == &program_->scope,
          ErrorKind::Unsupported,
          "whether '{}' has a value by now depends on a branch, a loop or an op that is not supported", variable.node);
  return is_written;
}

void Loader::fill_table(const Variable& table, Bindings inputs, TableMaker make, Scope& scope) {
  if (&scope != &program_->scope)
    inputs[0] = {.obstacle = translation_.add({table.node, "_Table", "it is filled in a branch or a loop"})};
  program_->fills[table.id].push_back({std::move(inputs), std::move(make), program_->stage});
}

bool Loader::is_own_checkpoint(Binding path, Scope& scope) const {
  return program_->stage == Program::Stage::Restore && &scope == &program_->scope &&
         (!program_->prefix || path.value == program_->prefix);
}

Value* Loader::restored(const CheckpointEntry& entry, DType dtype) {
  return program_->add_input(entry.key, {dtype}, [this, entry, dtype] {
    Tensor value = saved_.read(entry);
    require(value.dtype() == dtype, "the variable '{}' is {}, but the checkpoint holds {}", entry.key, dtype, value);
    return value;
  });
}

}  // namespace thaw::tf
