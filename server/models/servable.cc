#include "models/servable.h"

#include <algorithm>
#include <ranges>

#include "api/load.h"
#include "api/module_impl.h"
#include "base/log.h"
#include "models/folders.h"
#include "protocol/serving.pb.h"

namespace thaw::serve {
namespace {

/// Each version needs ranges of its own, so they lie in its folder.
LoadOptions load_options_for(const std::filesystem::path& path, const Loading& loading) {
  LoadOptions options = loading.load;
  std::error_code ignored;
  if (loading.session.precision == Precision::Int8 && options.ranges.empty() &&
      std::filesystem::exists(path / "ranges.json", ignored))
    options.ranges = path / "ranges.json";
  return options;
}

}  // namespace

Servable::Servable(std::string name, std::int64_t version, const std::filesystem::path& path, const Loading& loading)
    : name_(std::move(name)),
      version_(version),
      checks_methods_(loading.checks_method_names),
      definitions_(std::make_unique<proto::SignatureDefMap>()) {
  const LoadOptions options = load_options_for(path, loading);
  const std::filesystem::path file = model_in(path);
  std::unique_ptr<frontends::Importer> importer = open_within_limits({file}, options);
  if (!importer->describe().signatures.empty() && options.inputs.empty() && options.outputs.empty()) {
    add_signatures(*std::make_shared<Module::Impl>(file, options, std::move(importer), read_ranges(options)),
                   loading.session);
    return;
  }
  const Model model = Model::Impl::publish(build_model_of(file, std::move(importer), {options}, read_ranges(options)));
  const std::string key(kDefaultSignature);
  proto::SignatureDef& definition = (*definitions_->mutable_signature_def())[key];
  describe_signature(model, definition);
  signatures_.try_emplace(key, key, model, definition, frontends::Signature(), loading.session, random_);
}

Servable::~Servable() = default;

std::map<std::string, Model> Servable::cut_signatures(Module::Impl& module) {
  const auto& all = module.description.signatures;
  std::map<std::string, Model> models;
  std::set<std::string> written;
  for (const auto& [key, keys] : all) {
    try {
      require(!keys.outputs.empty(), ErrorKind::Unsupported, "the signature '{}' has no outputs", key);
      const frontends::ImportedVariables& variables =
          models.emplace(key, module.model({key})).first->second.impl().variables;
      written.insert(variables.written.begin(), variables.written.end());
    } catch (const Error& error) {
      // A damaged file may be one that is half copied, so that nothing of it is trusted.
      if (error.kind() != ErrorKind::Unsupported || key == kDefaultSignature || refusals_.size() + 1 == all.size())
        throw;
      log_warning("{} version {} is served without its signature '{}': {}", name_, version_, key, error.what());
      refusals_[key] = {Code::Unimplemented,
                        text("thaw cannot run the signature '{}'. The server's log says why", key)};
    }
  }
  // A session would do this at the first write, from files that may have changed by then.
  for (auto& [key, model] : models) {
    if (std::ranges::any_of(model.impl().variables.constant, [&](const auto& name) { return written.contains(name); }))
      model = module.model({key}, written);
  }
  return models;
}

void Servable::add_signatures(Module::Impl& module, const SessionOptions& options) {
  for (const auto& [key, model] : cut_signatures(module)) {
    const frontends::Signature& keys = module.description.signatures.at(key);
    proto::SignatureDef& definition = (*definitions_->mutable_signature_def())[key];
    require(definition.ParseFromString(keys.definition), "the signature '{}' has a name that is not UTF-8", key);
    signatures_.try_emplace(key, key, model, definition, keys, options, random_);
    definition.clear_defaults();
  }
}

bool Servable::has_state() const {
  return std::ranges::any_of(signatures_, [](const auto& entry) { return entry.second.has_state(); });
}

Signature& Servable::signature(const std::string& name, Code if_unknown) {
  if (name.empty() && signatures_.size() == 1 && refusals_.empty()) return signatures_.begin()->second;
  const std::string key(name.empty() ? kDefaultSignature : name);
  if (const auto found = signatures_.find(key); found != signatures_.end()) return found->second;
  if (const auto found = refusals_.find(key); found != refusals_.end()) throw Failure(found->second);
  refuse(if_unknown, "the model '{}' has no signature '{}'. It has '{}'", name_, key.substr(0, 200),
         join(std::views::keys(signatures_), "', '"));
}

void Servable::check_method(const Signature& signature, std::initializer_list<std::string_view> methods) const {
  expect(!checks_methods_ || std::ranges::count(methods, signature.method()) > 0, Code::InvalidArgument,
         "the signature '{}' is for the method '{}', not for {}", signature.name(), signature.method(),
         *methods.begin());
}

}  // namespace thaw::serve
