#include "frontends/keras/model/program.h"

#include <charconv>
#include <ranges>

#include "core/nearest.h"
#include "core/spending.h"

namespace thaw::keras {
namespace {

/// What each input of a nested model reads, by its call: a tensor, and its mask where the caller names one.
std::map<size_t, std::vector<Port>> entry_reads(const Step& caller) {
  const Network& network = *caller.layer->network;
  const Arguments& arguments = caller.call->arguments;
  const Json& given = arguments.positional.items.empty() ? arguments.keywords["inputs"] : arguments.positional.items[0];
  const std::vector<const Json*> tensors = leaves_of(given);
  const std::vector<const Json*> masks = leaves_of(arguments.keywords["mask"]);
  require(tensors.size() == network.inputs.size(), "the model '{}' takes {} inputs, but is called with {}", caller.name,
          network.inputs.size(), tensors.size());
  std::map<size_t, std::vector<Port>> reads;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [port, key] = network.inputs[i];
    const Json& by_name = given[key.empty() ? network.layers[network.calls[port.call].layer].name : key];
    const Json& tensor = by_name.is_null() ? *tensors[i] : by_name;
    require(tensor.is_tensor(), ErrorKind::Unsupported, "the model '{}' is called with a constant", caller.name);
    reads[port.call] = {caller.reads[tensor.integer]};
    if (masks.size() == tensors.size() && masks[i]->is_tensor() && by_name.is_null())
      reads[port.call].push_back(caller.reads[masks[i]->integer]);
  }
  return reads;
}

/// For each layer, the call that goes by its plain name: the first that is an output, or else the first.
std::vector<size_t> main_calls(const Network& network) {
  std::vector<size_t> numbers(network.layers.size());
  for (const End& end : std::views::reverse(network.outputs))
    numbers[network.calls[end.port.call].layer] = network.calls[end.port.call].number;
  return numbers;
}

/// Returns the step of each call. `caller` is null for the outermost model.
std::vector<size_t> add_steps(const Network& network, const Step* caller, std::vector<Step>& steps) {
  constexpr size_t kLongestName = 4096;
  const Nesting nesting;
  const auto entries = caller ? entry_reads(*caller) : std::map<size_t, std::vector<Port>>();
  const std::vector<size_t> main_call = main_calls(network);
  count_nodes(std::ssize(network.layers) + std::ssize(network.outputs));
  std::vector<size_t> places;
  for (const Call& call : network.calls) {
    const Layer& layer = network.layers[call.layer];
    Step step{Step::Kind::Layer, (caller ? caller->name + '/' : "") + layer.name, &layer, &call};
    require(step.name.size() <= kLongestName, ErrorKind::Limit, "a layer's name has over {} bytes", kLongestName);
    count_nodes(1 + std::ssize(call.reads) / 8 + std::ssize(step.name) / 256);
    if (call.number != main_call[call.layer]) step.name += text("@{}", call.number + 1);
    for (const Port& port : call.reads) step.reads.push_back({places[port.call], port.output});
    const Json& training = call.arguments.keywords["training"];
    step.is_training =
        training.kind == Json::Kind::Bool || training.is_number() ? training.as_bool() : caller && caller->is_training;
    if (layer.is_input()) {
      step.kind = caller ? Step::Kind::Entry : Step::Kind::Input;
      require(!caller || entries.contains(places.size()), "'{}' is no input of its model", step.name);
      if (caller) step.reads = entries.at(places.size());
    } else if (layer.network) {
      const std::vector<size_t> inner = add_steps(*layer.network, &step, steps);
      step.kind = Step::Kind::Exit;
      step.reads.clear();
      for (const End& end : layer.network->outputs) step.reads.push_back({inner[end.port.call], end.port.output});
    }
    places.push_back(steps.size());
    steps.push_back(std::move(step));
  }
  return places;
}

}  // namespace

Program::Program(const Network& network) : inputs(network.inputs), outputs(network.outputs) {
  const std::vector<size_t> places = add_steps(network, nullptr, steps);
  for (End& end : inputs) end.port.call = places[end.port.call];
  for (End& end : outputs) end.port.call = places[end.port.call];
}

std::vector<bool> Program::needed_steps(const std::vector<Port>& wanted, const std::set<Port>& fed) const {
  std::vector<bool> is_needed(steps.size());
  std::set<Port> seen = fed;
  for (std::vector<Port> pending = wanted; !pending.empty();) {
    const Port port = pending.back();
    pending.pop_back();
    if (!seen.insert(port).second) continue;
    const Step& step = steps[port.call];
    // Of a nested model, only what leads to this one output.
    if (step.kind == Step::Kind::Exit && port.output < step.reads.size()) {
      pending.push_back(step.reads[port.output]);
    } else if (!is_needed[port.call]) {
      pending.insert(pending.end(), step.reads.begin(), step.reads.end());
    }
    is_needed[port.call] = true;
  }
  return is_needed;
}

Names::Names(const Program& program) : program_(program) {
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    full_.emplace(step.name, i);
    const bool is_main_call = step.name.ends_with(step.layer->name);
    if (!is_main_call) continue;
    full_.emplace(text("{}@{}", step.name, step.call->number + 1), i);
    bare_.emplace(step.layer->name, i);
  }
}

Port Names::resolve(const std::string& name, const std::vector<End>& ends) const {
  std::string_view layer = name;
  size_t output = 0;
  if (const size_t colon = name.rfind(':'); colon != std::string::npos && !full_.contains(name)) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(&name[colon + 1], end, output);
    if (parsed.ptr == end && parsed.ec == std::errc()) layer = layer.substr(0, colon);
  }
  if (const auto found = full_.find(layer); found != full_.end()) return {found->second, output};
  if (const auto end = std::ranges::find(ends, name, &End::key); end != ends.end() && !name.empty()) return end->port;
  const auto [first, last] = bare_.equal_range(layer);
  if (first == last) {
    std::vector<std::string_view> names;
    names.reserve(program_.steps.size());
    for (const Step& step : program_.steps) names.push_back(step.name);
    fail(ErrorKind::BadInput, "there is no layer '{}'. {}", name, nearest_names(layer, names));
  }
  if (std::next(first) != last) {
    fail(ErrorKind::BadInput, "{} layers inside nested models are called '{}'. Name one, such as '{}' or '{}'",
         bare_.count(layer), layer, name_of({first->second}), name_of({std::next(first)->second}));
  }
  return {first->second, output};
}

std::string Names::name_of(Port port) const {
  const std::string& name = program_.steps[port.call].name;
  return port.output == 0 ? name : text("{}:{}", name, port.output);
}

}  // namespace thaw::keras
