#include "frontends/tensorflow/translate/scope.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/spending.h"
#include "frontends/tensorflow/control_flow/recover.h"
#include "frontends/tensorflow/cut/unknown_port.h"
#include "frontends/tensorflow/formats/op_registry.h"
#include "frontends/tensorflow/translate/attribute_check.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::tf {
namespace {

/// For a node that cannot be translated, and the variable that it is given at an input.
bool may_write(const Body& body, const BodyNode& node, size_t input, const Variable& variable) {
  if (variable.is(Variable::Kind::Table)) return !variable.parts.empty() && !node.op.starts_with("LookupTableExport");
  if (!variable.is(Variable::Kind::Reference)) return true;
  const BodyNode& producer = body.nodes[node.inputs[input].node];
  if (producer.op == "Identity" && !producer.attrs->has(kPassesReference)) return false;
  return input == 0 || node.op.find("Apply") != std::string::npos;  // An optimizer also writes its slots.
}

bool is_handle(DataType type) {
  constexpr int kResource = 20;
  constexpr int kVariant = 21;
  return type.number == kResource || type.number == kVariant;
}

}  // namespace

Binding Scope::read(Variable& variable) {
  if (variable.place && *variable.place < state.size()) return state[*variable.place];
  try {
    return {builder_.constant(translation_.initial_value(variable))};
  } catch (const Error& error) {
    return {.obstacle = translation_.add(Obstacle::of(variable.node, "_Variable", error))};
  }
}

void Scope::write(Variable& variable, Binding value) {
  translation_.note_written(variable);
  if (*variable.place < state.size()) state[*variable.place] = value;
}

/// A node's outputs, or the obstacle that stands for however many it has.
struct Scope::Outcome {
  Bindings outputs;
  const Obstacle* obstacle = nullptr;
  Attrs::Names asked_attributes;
  /// Whether the obstacle is the node's own.
  bool has_failed = false;
  /// Its place in the trace.
  std::optional<size_t> traced;
  /// The ports at which a feed has taken the place of its result.
  std::set<size_t> fed;
};

Bindings Scope::translate(const Body& body, const Bindings& arguments) {
  constexpr int64_t kEdgesAsCostlyAsNode = 8;
  const Nesting nesting;
  count_nodes(std::ssize(body.nodes));
  const Provenance caller = builder_.provenance();
  std::vector<Outcome> outcomes;
  outcomes.reserve(body.nodes.size());
  const auto bindings_at = [&](const std::vector<Edge>& edges) {
    Bindings bindings;
    for (const Edge& edge : edges) bindings.push_back(output_of(body.nodes[edge.node], outcomes[edge.node], edge.port));
    return bindings;
  };
  for (const BodyNode& node : body.nodes) {
    throw_if_stopped();
    builder_.set_provenance({translation_.printed_name(node), node.op});
    if (node.op == BodyNode::kArgument && node.attrs->has("index") &&
        static_cast<size_t>(node.attrs->integer("index")) < arguments.size()) {
      outcomes.push_back({{arguments.at(node.attrs->integer("index"))}});
    } else {
      const Bindings inputs = bindings_at(node.inputs);
      Outcome& outcome = outcomes.emplace_back(translate_and_trace(node, inputs));
      if (const InnerCuts::Ports* ports = translation_.endpoints_at(node)) feed_and_fetch(node, *ports, outcome);
      for (size_t i = 0; outcome.has_failed && i < inputs.size(); ++i) {
        Variable* variable = inputs[i].variable;
        if (!variable || !may_write(body, node, i, *variable)) continue;
        for (Variable* spoiled : variable->parts.empty() ? std::vector{variable} : variable->parts)
          write(*spoiled, {.obstacle = outcome.obstacle});
      }
      count_nodes((std::ssize(node.inputs) + std::ssize(outcomes.back().outputs)) / kEdgesAsCostlyAsNode);
    }
  }
  builder_.set_provenance(caller);

  return bindings_at(body.results);
}

Binding Scope::output_of(const BodyNode& node, const Outcome& outcome, size_t port) {
  Binding binding = port < outcome.outputs.size() ? outcome.outputs[port] : Binding{.obstacle = outcome.obstacle};
  if (!binding.value && !binding.variable && !binding.obstacle) {
    const std::string reason = port < kUnknownPort ? text("it has no output {}", port)
                                                   : "its outputs are read by names that are not known. Give a custom "
                                                     "op their names in order, as output_names";
    binding.obstacle = translation_.add({translation_.printed_name(node), node.op, reason});
  }
  if (outcome.traced && !outcome.fed.contains(port)) binding.origin = {*outcome.traced, port};
  return binding;
}

void Scope::feed_and_fetch(const BodyNode& node, const InnerCuts::Ports& ports, Outcome& outcome) {
  for (const auto& [port, feed] : ports.fed) {
    if (port >= outcome.outputs.size()) outcome.outputs.resize(port + 1, {.obstacle = outcome.obstacle});
    outcome.outputs[port] = state[translation_.place_of_feed(feed)];
    outcome.fed.insert(port);
    outcome.has_failed = false;  // It need not run, and so spoils no variable.
  }
  for (const auto& [port, fetch] : ports.fetched) {
    if (fetch >= fetched.size()) continue;
    const Binding output = output_of(node, outcome, port);
    fetched[fetch] = resolve(output);
    fetched[fetch]->origin = output.origin;
  }
}

Scope::Outcome Scope::translate_and_trace(const BodyNode& node, const Bindings& inputs) {
  if (!tracer) return translate(node, inputs);
  tracer->enter(node);
  Outcome outcome = translate(node, inputs);
  outcome.traced = tracer->leave(inputs, outcome.outputs, outcome.has_failed, outcome.asked_attributes);
  return outcome;
}

Scope::Outcome Scope::translate(const BodyNode& node, const Bindings& inputs) {
  const Table::Entry* entry = find_translator(node.op, translation_);
  Bindings bindings = inputs;
  if (entry && !entry->takes_bindings) {
    for (Binding& binding : bindings) binding = resolve(binding);
    if (const Obstacle* obstacle = translation_.join(bindings)) return {.obstacle = obstacle};
  }
  Obstacle failure{translation_.printed_name(node), node.op};
  try {
    Context context(*this, node, bindings);
    if (entry) {
      Bindings outputs = entry->translator(context).bindings;
      if (entry->is_builtin) check_unread_attributes(context, outputs);
      return {std::move(outputs), nullptr, std::move(context).asked_attributes()};
    }
    const std::vector<OpOutput> outputs = declared_outputs({node.name, node.op, {}, node.attrs}, translation_.source());
    failure.outputs = outputs.size();
    failure.gives_handle = std::ranges::any_of(outputs, is_handle, &OpOutput::type);
  } catch (const Error& error) {
    failure = Obstacle::of(failure.node, node.op, error);
  }
  if (const Obstacle* earlier = translation_.join(bindings)) failure.causes = {earlier};
  return {.obstacle = translation_.add(std::move(failure)), .has_failed = true};
}

}  // namespace thaw::tf
