#include "frontends/keras/translate/import.h"

#include "frontends/keras/translate/translation.h"

namespace thaw::keras {
namespace {

struct Feed {
  frontends::ImportedInput input;
  Port port;
  /// What the options say, in place of the file.
  PartialShape shape;
  Type type;
};

bool is_stateful(const Layer& layer) {
  return layer.config["stateful"].as_bool() || std::ranges::any_of(layer.children(), is_stateful);
}

/// Those that the options name, and then the other inputs of the model.
std::vector<Feed> find_feeds(const Program& program, const Names& names, const LoadOptions& options) {
  std::vector<Feed> feeds;
  std::map<Port, size_t> places;
  const auto add = [&](const std::string& name, Port port) {
    if (!places.emplace(port, feeds.size()).second) return false;
    feeds.push_back({{name, {names.name_of(port), text("{}:{}", program.steps[port.call].name, port.output)}}, port});
    return true;
  };
  for (const std::string& name : options.inputs) {
    require(add(name, names.resolve(name, program.inputs)), ErrorKind::BadInput,
            "the tensor '{}' is named as an input twice", name);
  }
  for (const auto& [port, key] : program.inputs) {
    add(names.name_of(port), port);
    if (!key.empty()) feeds[places[port]].input.spellings.push_back(key);
  }
  for (const auto& [name, shape] : options.shapes) {
    const auto place = places.find(names.resolve(name, program.inputs));
    require(place != places.end(), ErrorKind::BadInput, "a shape is given for '{}', which is no input", name);
    feeds[place->second].shape = shape;
  }
  return feeds;
}

/// Translates the steps that some tensors need. It goes on past a step that fails, to find all that are unsupported.
class Run {
 public:
  Run(const Source& source, const Program& program, const frontends::ImportRequest& request, frontends::Trace* trace)
      : program_(program), translation_(source, request, *imported_.graph), trace_(trace) {}

  void feed(const Feed& feed) {
    Value* value = imported_.graph->add_input(feed.input.name, feed.type);
    imported_.inputs.push_back(feed.input);
    signals_.emplace(feed.port, Signal{{translation_.builder(), value}});
    fed_.insert(feed.port);
    if (!trace_) return;
    origins_[feed.port] = {trace_->size()};
    trace_->push_back({.name = feed.input.name, .op = "InputLayer", .outputs = {feed.type}, .is_fed = true});
  }

  void compute(const std::vector<Port>& wanted) {
    const std::vector<bool> is_needed = program_.needed_steps(wanted, fed_);
    for (size_t i = 0; i < is_needed.size(); ++i) {
      if (is_needed[i]) take_step(i);
    }
  }

  /// Null where it could not be computed.
  const Signal* at(Port port) const {
    const auto found = signals_.find(port);
    return found == signals_.end() ? nullptr : &found->second;
  }

  frontends::Imported finish(const std::vector<Fetch>& fetches) && {
    for (const Fetch& fetch : fetches) {
      if (origins_.contains(fetch.port)) (*trace_)[origins_[fetch.port].node].is_fetched = true;
    }
    if (fault_ || !unknown_.empty()) throw refusal();
    Values outputs;
    for (const auto& [name, port] : fetches) {
      require(at(port) != nullptr, ErrorKind::BadInput, "the layer '{}' has no result {}",
              program_.steps[port.call].name, port.output);
      translation_.builder().set_provenance(name);
      outputs.push_back(as_fetched(port).value());
      imported_.outputs.push_back(name);
    }
    for (const auto& state : translation_.states()) {
      outputs.push_back(state->last.value());
      imported_.variables.read.push_back(state->name);
      imported_.variables.initial.push_back(state->initial);
    }
    imported_.variables.written = imported_.variables.read;
    imported_.graph->set_outputs(outputs);
    return std::move(imported_);
  }

 private:
  /// A layer with a policy of 16 bits computes in 32, but its result has the policy's dtype.
  Expr as_fetched(Port port) const {
    const Expr value = at(port)->value;
    while (program_.steps[port.call].kind == Step::Kind::Exit && !fed_.contains(port))
      port = program_.steps[port.call].reads[port.output];
    const std::optional<DType> policy = dtype_named(program_.steps[port.call].layer->config["dtype"]);
    return policy && is_half(*policy) && value.dtype() == DType::Float32 ? cast(value, *policy) : value;
  }

  void take_step(size_t index) {
    const Step& step = program_.steps[index];
    const int64_t parameters_before = translation_.parameters();
    const Layer* unknown = step.kind == Step::Kind::Layer ? translation_.first_unknown(*step.layer) : nullptr;
    if (unknown) unknown_[unknown->op].push_back(&step);
    Signals results;
    if (step.kind == Step::Kind::Exit) {
      for (size_t i = 0; i < step.reads.size(); ++i) {
        if (const Signal* signal = at(step.reads[i])) signals_.emplace(Port{index, i}, *signal);
      }
    } else if (!unknown) {
      results = try_step(step);
    }
    for (size_t i = 0; i < results.size(); ++i) signals_.emplace(Port{index, i}, results[i]);
    if (trace_) trace(index, results, translation_.parameters() - parameters_before, unknown != nullptr);
  }

  Signals try_step(const Step& step) {
    try {
      require(step.kind != Step::Kind::Input, "it is no input of the model");
      Signals reads;
      for (const Port& port : step.reads) {
        if (!at(port) && (fault_ || !unknown_.empty())) return {};
        require(at(port) != nullptr, "it reads result {} of '{}', which has none", port.output,
                program_.steps[port.call].name);
        reads.push_back(*at(port));
      }
      translation_.builder().set_provenance({step.name, step.layer->op});
      return translation_.run(step, reads);
    } catch (const Error& error) {
      rethrow_if_exhausted(error);
      if (!fault_) fault_.emplace(error.kind(), text("layer '{}' ({}): {}", step.name, step.layer->op, error.what()));
      return {};
    }
  }

  /// The ends of a nested model only pass tensors on, and are left out.
  void trace(size_t index, const Signals& results, int64_t parameters, bool is_unsupported) {
    const Step& step = program_.steps[index];
    frontends::TracedNode node{.name = step.name, .op = step.layer->op, .parameters = parameters};
    node.is_unsupported = is_unsupported;
    for (size_t i = 0; i < step.reads.size(); ++i) {
      const Port& read = step.reads[i];
      // The results of a layer that failed are not counted.
      const auto origin = origins_.find(origins_.contains(read) ? read : Port{read.call});
      if (origin == origins_.end()) continue;
      node.inputs.push_back(origin->second);
      if (step.kind != Step::Kind::Layer) origins_.emplace(Port{index, i}, origin->second);
    }
    if (step.kind != Step::Kind::Layer) return;
    for (const Signal& result : results) node.outputs.push_back(result.value.type().without_content());
    for (size_t i = 0; i < std::max<size_t>(results.size(), 1); ++i)
      origins_.emplace(Port{index, i}, frontends::TracedOutput{trace_->size(), i});
    trace_->push_back(std::move(node));
  }

  frontends::Untranslatable refusal() const {
    if (unknown_.empty()) return {fault_->kind(), fault_->what()};
    std::string message = fault_ ? text("{}\nThe outputs also need", fault_->what()) : "the outputs need";
    message += " layers that thaw does not support:";
    std::map<std::string, int64_t> counts;
    for (const auto& [op, steps] : unknown_) {
      counts[op] = std::ssize(steps);
      message += text("\n  {}: {} {} '{}'{}", op, steps.size(), steps.size() == 1 ? "layer," : "layers, such as",
                      steps[0]->name, op == "Lambda" ? " (it holds Python code, which thaw never runs)" : "");
    }
    message +=
        "\nFeed their results as inputs, fetch layers before them, or register a custom op under the name of the class "
        "or of the layer.";
    return {ErrorKind::Unsupported, message, std::move(counts)};
  }

  const Program& program_;
  frontends::Imported imported_{std::make_unique<Graph>()};
  Translation translation_;
  frontends::Trace* trace_;
  std::map<Port, Signal> signals_;
  std::set<Port> fed_;
  std::map<Port, frontends::TracedOutput> origins_;
  std::optional<Error> fault_;
  std::map<std::string, std::vector<const Step*>> unknown_;
};

/// An input layer states its type. That of any other tensor follows from the layers before it, and where they cannot be
/// translated, the config may have noted it.
void find_types(const Source& source, const Program& program, const frontends::ImportRequest& request,
                std::vector<Feed>& feeds) {
  const bool keeps_batch = is_stateful(source.model);
  const frontends::ImportRequest plain{request.options};
  Run upstream(source, program, plain, nullptr);
  const auto is_inner = [&](const Feed& feed) { return program.steps[feed.port.call].kind != Step::Kind::Input; };
  const auto settle = [](Feed& feed, const Type& type) {
    feed.type = Type::of(type.dtype, feed.shape ? feed.shape : type.partial_shape());
  };
  std::map<Port, Feed*> inner;
  for (Feed& feed : feeds) {
    if (is_inner(feed)) {
      inner[feed.port] = &feed;
      continue;
    }
    settle(feed, declared_type(*program.steps[feed.port.call].layer, keeps_batch));
    upstream.feed(feed);
  }
  for (const auto& [port, feed] : inner) {
    upstream.compute({port});
    const std::map<size_t, Type>& declared = program.steps[port.call].call->declared;
    Type type = declared.contains(port.output) ? declared.at(port.output) : Type();
    if (type.has_rank() && type.rank() > 0 && !keeps_batch) type.dims->front() = Dim::unknown();
    settle(*feed, upstream.at(port) ? upstream.at(port)->value.type() : type);
    upstream.feed(*feed);
  }
}

}  // namespace

std::vector<Fetch> find_fetches(const Program& program, const Names& names, const LoadOptions& options) {
  require(options.signature.empty(), ErrorKind::BadInput, "there is no signature '{}'. A Keras file has none",
          options.signature);
  std::vector<Fetch> fetches;
  fetches.reserve(options.outputs.size());
  for (const std::string& name : options.outputs) fetches.push_back({name, names.resolve(name, program.outputs)});
  std::set<Port> seen;
  for (const End& end : program.outputs) {
    if (options.outputs.empty() && seen.insert(end.port).second) fetches.push_back({names.name_of(end.port), end.port});
  }
  return fetches;
}

frontends::Imported import_cut(const Source& source, const Program& program, const Names& names,
                               const frontends::ImportRequest& request) {
  std::vector<Feed> feeds = find_feeds(program, names, request.options);
  find_types(source, program, request, feeds);
  const bool has_only_targets = !request.targets.empty() && request.options.outputs.empty();
  const std::vector<Fetch> fetches =
      has_only_targets ? std::vector<Fetch>() : find_fetches(program, names, request.options);
  std::vector<Port> wanted;
  wanted.reserve(fetches.size() + request.targets.size());
  for (const Fetch& fetch : fetches) wanted.push_back(fetch.port);
  for (const std::string& name : request.targets) wanted.push_back(names.resolve(name, program.outputs));

  Run run(source, program, request, request.trace);
  for (const Feed& feed : feeds) run.feed(feed);
  run.compute(wanted);
  return std::move(run).finish(fetches);
}

}  // namespace thaw::keras
