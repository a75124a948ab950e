// Function calls, If, Case and While.
#include "frontends/tensorflow/translate/calls.h"

#include <algorithm>

#include "frontends/tensorflow/translate/table.h"
#include "ops/control.h"
#include "ops/rules.h"

namespace thaw::tf {
namespace {

using ops::part;

/// Lists a function among those that are being inlined, for as long as it lives.
class Call {
 public:
  Call(Scope& scope, const FunctionRef& function) : calls_(scope.translation().calls) {
    require(function.body || std::ranges::count(calls_, function.name, &Translation::Call::function) == 0,
            ErrorKind::Unsupported, "the function '{}' calls itself, and recursive functions are not supported",
            function.name);
    calls_.push_back(scope.translation().call_of(function, scope.builder().name()));
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { calls_.pop_back(); }

 private:
  std::vector<Translation::Call>& calls_;
};

Callee callee(const FunctionRef& function) {
  return [=](Scope& scope, const Bindings& arguments) {
    const Call call(scope, function);
    return scope.translate(scope.translation().body_of_call(function), arguments);
  };
}

Bindings with_state(const Bindings& bindings, const Scope& scope) { return ops::joined(bindings, scope.state); }

Values values_among(const Bindings& bindings) {
  Values values;
  for (const Binding& binding : bindings) {
    if (binding.value) values.push_back(binding.value);
  }
  return values;
}

/// Empties those of the last bindings at which `is_idle` is true.
Bindings without_idle(Bindings bindings, const std::vector<bool>& is_idle) {
  for (size_t i = 0; i < is_idle.size(); ++i) {
    if (is_idle[i]) bindings[bindings.size() - is_idle.size() + i] = {};
  }
  return bindings;
}

/// A callee, translated into a graph of its own. Arguments and results end with the state.
struct Region {
  /// An argument that `varies` keeps only its dtype.
  Region(Scope& outer, const Callee& callee, Bindings given, const std::vector<bool>& varies = {})
      : scope(outer.translation(), *graph), arguments(std::move(given)) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      Value*& value = arguments[i].value;
      if (value)
        value = graph->add_input("", i < varies.size() && varies[i] ? value->type.without_shape() : value->type);
    }
    scope.builder().set_provenance(outer.builder().provenance());
    const int64_t own = std::ssize(arguments) - std::ssize(outer.state);
    const Bindings before = scope.state = part(arguments, own);
    results = callee(scope, part(arguments, 0, own));
    results = with_state(results, scope);
    for (size_t i = 0; i < before.size(); ++i)
      writes.push_back(scope.state[i].value != before[i].value || scope.state[i].obstacle != before[i].obstacle);
  }

  /// Whether it reads or writes this place of the state. Ask before its results are the graph's outputs.
  bool touches(size_t place) const {
    const Value* value = arguments[arguments.size() - writes.size() + place].value;
    if (writes[place] || !value) return writes[place];
    const auto own_results = std::span(results).first(results.size() - writes.size());
    return !value->uses().empty() || std::ranges::count(own_results, value, &Binding::value) > 0;
  }

  /// Takes the places of the state at which `is_idle` is true out of the graph.
  void drop_state(const std::vector<bool>& is_idle) {
    std::vector<bool> unwanted(graph->inputs().size());
    auto input = unwanted.rbegin();
    for (size_t back = 1; back <= is_idle.size(); ++back) {
      if (arguments[arguments.size() - back].value) *input++ = is_idle[is_idle.size() - back];
    }
    graph->remove_inputs(unwanted);
    arguments = without_idle(arguments, is_idle);
    results = without_idle(results, is_idle);
  }

  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  Scope scope;
  Bindings arguments;
  Bindings results;
  /// For each place of the state.
  std::vector<bool> writes;
};

/// Drops the state that neither region touches, so that their node does not depend on it. Gives where that is.
std::vector<bool> drop_idle_state(Region& first, Region& second) {
  std::vector<bool> is_idle(first.writes.size());
  for (size_t place = 0; place < is_idle.size(); ++place)
    is_idle[place] = !first.touches(place) && !second.touches(place);
  first.drop_state(is_idle);
  second.drop_state(is_idle);
  return is_idle;
}

/// Moves the last results into the scope's state, where one of the regions writes that.
Bindings take_state(const Bindings& results, Scope& scope, const Region& first, const Region& second) {
  const int64_t own = std::ssize(results) - std::ssize(scope.state);
  for (size_t i = 0; i < scope.state.size(); ++i) {
    if (first.writes[i] || second.writes[i]) scope.state[i] = results[own + i];
  }
  return part(results, 0, own);
}

/// Gives the values among `results` the outputs of a node with these regions.
Bindings emit_with_regions(Scope& scope, const Op& op, const Values& inputs, Region& first, Region& second,
                           Bindings results) {
  Regions regions;
  regions.push_back(std::move(first.graph));
  regions.push_back(std::move(second.graph));
  const Values outputs = scope.builder().emit_all(op, inputs, std::move(regions));
  auto output = outputs.begin();
  for (Binding& result : results) {
    if (result.value) result.value = *output++;
  }
  return take_state(results, scope, first, second);
}

/// What one branch cannot compute is refused only in a run that takes it.
Binding join_branches(std::array<Region, 2>& branches, size_t index) {
  Binding& a = branches[0].results[index];
  Binding& b = branches[1].results[index];
  if (a.variable && a.variable == b.variable) return a;
  a = branches[0].scope.resolve(a);
  b = branches[1].scope.resolve(b);
  if (a.obstacle && b.obstacle) return {.obstacle = branches[0].scope.translation().join({a, b})};
  for (Region& branch : branches) {
    Binding& result = branch.results[index];
    if (!result.obstacle) continue;
    const Type type = (a.value ? a : b).value->type.without_shape();
    const frontends::Untranslatable cause = explain(*result.obstacle);
    result = {
        branch.scope.builder().emit(ops::Refusal{Error(cause.kind(), cause.what()), type, cause.unsupported}, {})};
  }
  return a;
}

Results translate_if(Context& c) {
  const Binding condition = c.binding(0);
  return emit_if(c.scope(), condition, callee(c.attrs().function("then_branch")),
                 callee(c.attrs().function("else_branch")), part(c.bindings(), 1));
}

/// Takes the index and then the arguments. The last branch is also the default, so the search ends there.
Callee choose_among(const std::vector<FunctionRef>& branches, int64_t first, int64_t end) {
  return [&branches, first, end](Scope& scope, const Bindings& bindings) {
    if (end - first == 1) return callee(branches[first])(scope, part(bindings, 1));
    const int64_t middle = (first + end) / 2;
    Binding below = scope.resolve(bindings[0]);
    if (below.value) {
      using enum ops::Binary::Kind;
      const Expr index(scope.builder(), below.value);
      below.value =
          binary(And, binary(GreaterEqual, index, 0), binary(Less, index, static_cast<double>(middle))).value();
    }
    return emit_if(scope, below, choose_among(branches, first, middle), choose_among(branches, middle, end), bindings);
  };
}

Results translate_case(Context& c) {
  const std::vector<FunctionRef> branches = c.attrs().functions("branches");
  require(!branches.empty() && c.input_count() > 0, "it has no branches, or no index");
  return choose_among(branches, 0, std::ssize(branches))(c.scope(), c.bindings());
}

/// Whether a loop's body gives back an argument as it came, with no feed on the way.
bool passes_on(Scope& scope, const FunctionRef& function, size_t index) {
  const Body& body = scope.translation().body_of(function);
  const Call call(scope, function);
  const size_t origin = skip_identities(body, body.results[index]).node;
  for (size_t at = body.results[index].node; at != origin; at = body.nodes[at].inputs[0].node) {
    if (scope.translation().endpoints_at(body.nodes[at]) != nullptr) return false;
  }
  const BodyNode& source = body.nodes[origin];
  return source.op == BodyNode::kArgument && source.attrs->integer("index") == static_cast<int64_t>(index);
}

/// Makes the body's results fit its arguments. Where it cannot compute one, the loop cannot give it or read it either:
/// then the argument becomes an obstacle, and the result is false.
bool close_loop(Region& body, Bindings& arguments, const std::vector<bool>& varies) {
  bool is_closed = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Binding& result = body.results[i];
    if (!varies[i]) result = body.arguments[i];
    if (arguments[i].variable) {
      require(result.variable == arguments[i].variable || result.obstacle, "a loop exchanges one variable for another");
      continue;
    }
    result = body.scope.resolve(result);
    if (!result.obstacle && !arguments[i].obstacle) continue;
    is_closed = is_closed && arguments[i].obstacle;
    result = arguments[i] = {.obstacle = body.scope.translation().join({arguments[i], result})};
  }
  return is_closed;
}

/// `varies` is false for the values that the step only passes on. Absent where the test writes a variable, which a
/// While's condition cannot.
std::optional<Bindings> emit_while(Scope& scope, const Callee& test, const Callee& step, const Bindings& given,
                                   std::vector<bool> varies) {
  Bindings arguments = with_state(given, scope);
  varies.resize(arguments.size(), true);
  for (;;) {
    Region body(scope, step, arguments, varies);
    if (!close_loop(body, arguments, varies)) continue;
    for (size_t i = 0; i < scope.state.size(); ++i) {
      if (arguments[given.size() + i].obstacle != scope.state[i].obstacle) body.writes[i] = true;
    }
    Region condition(scope, test, arguments, varies);
    require(condition.results.size() == scope.state.size() + 1, "its condition must give one value");
    if (std::ranges::count(condition.writes, true) > 0) return std::nullopt;
    const Binding goes_on = condition.scope.resolve(condition.results[0]);
    if (goes_on.obstacle) {
      for (Binding& argument : arguments) argument = {.obstacle = scope.translation().join({goes_on, argument})};
      return take_state(arguments, scope, condition, body);
    }
    condition.graph->set_outputs({goes_on.value});
    arguments = without_idle(arguments, drop_idle_state(condition, body));
    body.graph->set_outputs(values_among(body.results));
    return emit_with_regions(scope, ops::While{}, values_among(arguments), condition, body, arguments);
  }
}

/// The test runs before the loop and at the end of each step, and its results are further values of the loop. The first
/// is its answer, and the step takes any others.
Bindings emit_rotated_while(Scope& scope, const Callee& test, const Callee& step, const Bindings& given,
                            const std::vector<bool>& varies) {
  const int64_t count = std::ssize(given);
  const auto tested = [&](Scope& inner, const Bindings& values) {
    Bindings results = ops::joined(values, test(inner, values));
    results.at(count) = inner.resolve(results.at(count));
    return results;
  };
  const Callee answer = [&](Scope&, const Bindings& values) { return Bindings{values[count]}; };
  const Callee step_and_test = [&](Scope& inner, const Bindings& values) {
    return tested(inner, step(inner, ops::joined(part(values, 0, count), part(values, count + 1))));
  };
  return part(emit_while(scope, answer, step_and_test, tested(scope, given), varies).value(), 0, count);
}

Results translate_while(Context& c) {
  Scope& scope = c.scope();
  const FunctionRef body = c.attrs().function("body");
  const Body& definition = scope.translation().body_of(body);
  require(definition.results.size() == c.input_count(), "its body must give {} values", c.input_count());
  Bindings given = c.bindings();
  std::vector<bool> varies(given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    varies[i] = !passes_on(scope, body, i);
    if (varies[i] && given[i].variable && given[i].variable->is(Variable::Kind::Reference))
      given[i] = scope.resolve(given[i]);
  }
  const FunctionRef condition = c.attrs().function("cond");
  const bool feeds_step = condition.body && condition.body->results.size() > 1;  // See loop_halves.h.
  const std::optional<Bindings> results =
      feeds_step ? std::nullopt : emit_while(scope, callee(condition), callee(body), given, varies);
  return results ? *results : emit_rotated_while(scope, callee(condition), callee(body), given, varies);
}

Results translate_assert(Context& c) {
  // A check that cannot be computed does not change the outputs. But a lower limit must not switch one off.
  Binding condition = c.scope().resolve(c.binding(0));
  if (condition.obstacle) {
    if (const Error cause = Error(explain(*condition.obstacle)); cause.kind() == ErrorKind::Limit)
      condition.value = c.scope().builder().emit(ops::Refusal{cause, {DType::Bool}}, {});
  }
  if (!condition.value) return {};
  std::vector<std::string> words;
  for (const Value* value : values_among(c.bindings())) {
    const Tensor* data = value->constant();
    if (data && data->dtype() == DType::String && data->size() == 1) words.push_back(*data->data<std::string>());
  }
  c.scope().builder().emit_all(ops::Assert{join(words, " ")}, {condition.value});
  return {};
}

}  // namespace

Bindings emit_if(Scope& scope, Binding condition, const Callee& then, const Callee& otherwise, const Bindings& given) {
  condition = scope.resolve(condition);
  if (const Tensor* known = condition.value ? condition.value->constant() : nullptr) {
    return (ops::is_true(*known) ? then : otherwise)(scope, given);
  }
  const Bindings arguments = with_state(given, scope);
  std::array<Region, 2> branches{Region(scope, then, arguments), Region(scope, otherwise, arguments)};
  require(branches[0].results.size() == branches[1].results.size(), "its branches give different numbers of results");
  Bindings results(branches[0].results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = condition.value ? join_branches(branches, i)
                                 : Binding{.obstacle = scope.translation().join(
                                               {condition, branches[0].results[i], branches[1].results[i]})};
  }
  if (!condition.value) return take_state(results, scope, branches[0], branches[1]);
  const std::vector<bool> is_idle = drop_idle_state(branches[0], branches[1]);
  for (Region& branch : branches) branch.graph->set_outputs(values_among(branch.results));
  const Values inputs = ops::joined({condition.value}, values_among(without_idle(arguments, is_idle)));
  return emit_with_regions(scope, ops::If{}, inputs, branches[0], branches[1], without_idle(results, is_idle));
}

Results translate_direct_call(Context& context) { return callee({context.op()})(context.scope(), context.bindings()); }

void add_call_ops(Table& table) {
  table.add_with_bindings("PartitionedCall StatefulPartitionedCall BatchFunction",
                          [](Context& c) { return callee(c.attrs().function("f"))(c.scope(), c.bindings()); });
  table.add_with_bindings("If StatelessIf", translate_if);
  table.add_with_bindings("Case StatelessCase", translate_case);
  table.add_with_bindings("While StatelessWhile", translate_while);
  table.add("DeviceIndex", [](Context& c) {
    const std::vector<std::string> devices = c.attrs().strings("device_names");
    return c.constant(scalar_tensor(static_cast<int32_t>(std::ranges::find(devices, "CPU") - devices.begin())));
  });
  table.add_with_bindings("Assert", translate_assert);
  table.add_with_bindings("NoOp ControlTrigger PrintV2", [](Context&) { return Results(); });
  table.add_with_bindings("Identity RefIdentity PlaceholderWithDefault Print",
                          [](Context& c) { return Bindings{c.binding(0)}; });
  table.add_with_bindings("IdentityN", [](Context& c) { return c.bindings(); });
  table.add("_Refusal", [](Context& c) -> Results { throw Error(c.attrs().string("reason")); });
}

}  // namespace thaw::tf
