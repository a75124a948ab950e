#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "base/status.h"
#include "config/options.h"
#include "models/signature.h"
#include "thaw/module.h"

namespace thaw::serve {

namespace proto {
class SignatureDefMap;
}

/// A version of a model, with every signature ready to run. A request holds it until it is answered.
class Servable {
 public:
  /// A signature that needs an unsupported op is left out with a warning, unless it is the default or the only one.
  Servable(std::string name, std::int64_t version, const std::filesystem::path& path, const Loading& loading);
  Servable(const Servable&) = delete;
  Servable& operator=(const Servable&) = delete;
  ~Servable();

  const std::string& name() const { return name_; }
  std::int64_t version() const { return version_; }
  const proto::SignatureDefMap& definitions() const { return *definitions_; }
  std::map<std::string, Signature>& signatures() { return signatures_; }
  bool has_state() const;

  /// An empty name is the default signature, or the only one. An unknown one is refused with this code.
  Signature& signature(const std::string& name, Code if_unknown);
  /// Refuses a signature of another method than these, if the options ask for that.
  void check_method(const Signature& signature, std::initializer_list<std::string_view> methods) const;

 private:
  std::map<std::string, Model> cut_signatures(Module::Impl& module);
  void add_signatures(Module::Impl& module, const SessionOptions& options);

  std::string name_;
  std::int64_t version_;
  bool checks_methods_;
  std::unique_ptr<proto::SignatureDefMap> definitions_;
  RandomState random_;
  std::map<std::string, Signature> signatures_;
  std::map<std::string, Status> refusals_;
};

}  // namespace thaw::serve
