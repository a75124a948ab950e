#include "text/tokenizers/sentencepiece/model.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "text/tokenizers/sentencepiece/model.pb.h"
#include "text/unicode/utf8.h"

namespace thaw::tokenizers {
namespace {

using Message = proto::SentencePieceModel;

constexpr size_t kLongestPiece = 1024;

Normalizer normalizer_of(const Message::Normalizer& message, bool puts_space_last) {
  return {message.rules(), {message.adds_space(), puts_space_last, message.merges_spaces(), message.escapes_spaces()}};
}

/// Each byte that is no part of a character becomes U+FFFD.
void append_bytes(std::string& result, std::string_view bytes) {
  for (size_t position = 0; position < bytes.size();) {
    const unicode::Character c = unicode::character_at(bytes, position);
    result += c.code == unicode::kBroken ? kReplacementCharacter : bytes.substr(position, c.size);
    position += c.code == unicode::kBroken ? 1 : c.size;
  }
}

void append_unescaped(std::string& result, std::string_view piece) {
  for (size_t found = 0; (found = piece.find(kEscapedSpace)) != std::string_view::npos;) {
    result.append(piece.substr(0, found)) += ' ';
    piece.remove_prefix(found + kEscapedSpace.size());
  }
  result += piece;
}

}  // namespace

SentencePieceModel::SentencePieceModel(const std::string& serialized)
    : lowest_score(std::numeric_limits<float>::max()), highest_score(std::numeric_limits<float>::min()) {
  constexpr size_t kMemoryForByte = 16;  // In the message, the maps and the tries.
  require_room(serialized.size() * kMemoryForByte);
  Message message;
  require(message.ParseFromString(serialized), "this is no SentencePiece model");
  const Message::Settings& settings = message.settings();
  algorithm = static_cast<Algorithm>(settings.algorithm());
  unknown_text_ = settings.unknown_text();
  normalizer = normalizer_of(message.normalizer(), settings.puts_space_last());
  if (!message.denormalizer().rules().empty()) denormalizer_ = normalizer_of(message.denormalizer(), false);

  pieces.reserve(message.pieces_size());
  for (const Message::Piece& piece : message.pieces()) {
    require(!piece.text().empty() && piece.text().size() <= kLongestPiece && std::isfinite(piece.score()),
            "a piece of the SentencePiece model is empty, has over {} bytes, or has no finite score", kLongestPiece);
    pieces.push_back({piece.text(), piece.score(), static_cast<Role>(piece.type())});
  }
  index_pieces();
  if (settings.falls_back_to_bytes()) index_bytes();
  require(std::ranges::count(pieces, Role::Byte, &Piece::role) == std::ssize(byte_ids),
          "the SentencePiece model has pieces for bytes that it cannot use");
  const auto control_id = [&](const std::string& name) {
    return piece(id_of(name)).role == Role::Control ? id_of(name) : -1;
  };
  bos_id = control_id(settings.bos().empty() ? "<s>" : settings.bos());
  eos_id = control_id(settings.eos().empty() ? "</s>" : settings.eos());
}

void SentencePieceModel::index_pieces() {
  std::vector<PieceTrie::Entry> own;
  std::vector<PieceTrie::Entry> usable;
  ids_.reserve(pieces.size());
  for (int32_t id = 0; id < std::ssize(pieces); ++id) {
    const auto& [name, score, role] = pieces[id];
    const bool is_reserved = role == Role::Unknown || role == Role::Control || role == Role::Byte;
    require((is_reserved ? reserved_ids_ : ids_).emplace(name, id).second && (role != Role::Unknown || unknown_id < 0),
            "the SentencePiece model has the piece '{}' twice", name);
    if (role == Role::Unknown) unknown_id = id;
    if (role == Role::Symbol) own.emplace_back(name, id);
    if (role == Role::Symbol || role == Role::Normal) usable.emplace_back(name, id);
    if (role != Role::Normal) continue;
    lowest_score = std::min(lowest_score, score);
    highest_score = std::max(highest_score, score);
  }
  require(unknown_id >= 0, "the SentencePiece model has no piece for unknown text");
  symbols = PieceTrie(std::move(own));
  if (algorithm == Algorithm::Unigram) trie = PieceTrie(std::move(usable));
}

void SentencePieceModel::index_bytes() {
  for (int byte = 0; byte < 256; ++byte) {
    byte_ids.push_back(id_of(text("<0x{:02X}>", byte)));
    require(piece(byte_ids.back()).role == Role::Byte, "the SentencePiece model has no piece for the byte {}", byte);
  }
}

const SentencePieceModel::Piece& SentencePieceModel::piece(int32_t id) const {
  require(id >= 0 && id < std::ssize(pieces), "the id {} is not in [0, {})", id, pieces.size());
  return pieces[id];
}

int32_t SentencePieceModel::find(std::string_view text) const {
  const auto found = ids_.find(text);
  return found != ids_.end() ? found->second : -1;
}

int32_t SentencePieceModel::id_of(std::string_view text) const {
  if (const auto found = reserved_ids_.find(text); found != reserved_ids_.end()) return found->second;
  const int32_t id = find(text);
  return id >= 0 ? id : unknown_id;
}

std::string SentencePieceModel::decode(std::span<const std::string_view> texts) const {
  const bool drops_first_space = normalizer.options().adds_space || normalizer.options().merges_spaces;
  std::string result;
  std::string bytes;
  for (std::string_view name : texts) {
    const int32_t id = id_of(name);
    const Role role = pieces[id].role;
    if (role == Role::Byte) {
      bytes += static_cast<char>(std::ranges::find(byte_ids, id) - byte_ids.begin());
      continue;
    }
    append_bytes(result, bytes);
    bytes.clear();
    if (role == Role::Unknown) {
      result += name == pieces[id].text ? unknown_text_ : name;
    } else if (role != Role::Control) {
      if (result.empty() && drops_first_space && name.starts_with(kEscapedSpace))
        name.remove_prefix(kEscapedSpace.size());
      append_unescaped(result, name);
    }
    require_room(result.size());
  }
  append_bytes(result, bytes);
  if (!denormalizer_) return result;
  Normalizer::Result denormalized;
  denormalizer_->normalize(result, {}, denormalized);
  return std::move(denormalized.text);
}

}  // namespace thaw::tokenizers
