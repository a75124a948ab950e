#pragma once

#include <filesystem>
#include <optional>

#include "models/servable.h"

namespace thaw::serve {

/// Runs a version before any client does, which packs its weights and makes its first plans.
///
/// It replays the requests in `assets.extra/tf_serving_warmup_requests`, and refuses the version if one fails. Without
/// that file, each signature gets zeros.
void warm_up(const std::shared_ptr<Servable>& servable, const std::filesystem::path& folder, const Loading& loading,
             const std::stop_token& cancellation);

/// The same from that file's content.
void replay(std::string_view records, const std::shared_ptr<Servable>& servable, const RunOptions& options = {});

/// Zeros on which the signature has just run, without a change to its state. Absent where it takes none.
std::optional<Tensors> run_on_zeros(Signature& signature, const SessionOptions& options,
                                    const std::stop_token& cancellation = {});

}  // namespace thaw::serve
