// Files fed as bytes, Fourier transforms, the audio front end, and the decoding of label sequences.

#include "frontends/tensorflow/translate/rows.h"
#include "media/decode_ops.h"
#include "ops/ctc.h"
#include "ops/ctc_loss.h"
#include "ops/spectral.h"

namespace thaw::tf {
namespace {

using namespace ops;

/// Each of these ops takes any format, whatever its name says.
Results decode_picture(const Context& c) {
  const std::string dct = c.attrs().string("dct_method", "");
  require(dct.empty() || dct == "INTEGER_FAST" || dct == "INTEGER_ACCURATE", "the dct_method '{}' is unknown", dct);
  using Frames = media::DecodePicture::Frames;
  Frames frames = c.op() == "DecodeGif" ? Frames::Always : Frames::Single;
  if (c.op() == "DecodeImage") frames = c.attrs().flag("expand_animations", true) ? Frames::OfGif : Frames::First;
  return emit_all(media::DecodePicture{.dtype = c.attrs().dtype("dtype", DType::UInt8),
                                       .channels = static_cast<int>(
                                           c.attrs().integer("channels", frames == Frames::Always ? 3 : 0)),
                                       .fast_dct = dct != "INTEGER_ACCURATE",
                                       .fancy_upsampling = c.attrs().flag("fancy_upscaling", true),
                                       .shrink = static_cast<int>(c.attrs().integer("ratio", 1)),
                                       .frames = frames},
                  c.inputs(0, 1));
}

Results decode_wav(const Context& c) {
  return emit_all(media::DecodeWav{c.attrs().integer("desired_channels", -1), c.attrs().integer("desired_samples", -1)},
                  c.inputs(0, 1));
}

Results decode_raw(const Context& c) {
  return emit_all(media::DecodeRaw{c.attrs().dtype("out_type"), !c.attrs().flag("little_endian", true)},
                  c.inputs(0, 1));
}

Results audio_spectrogram(const Context& c) {
  const Spectrogram op{c.attrs().integer("window_size"), c.attrs().integer("stride"),
                       c.attrs().flag("magnitude_squared", false)};
  return emit_all(op, c.inputs(0, 1));
}

Results mfcc(const Context& c) {
  return emit_all(Mfcc{.lowest_frequency = c.attrs().real("lower_frequency_limit", 20),
                       .highest_frequency = c.attrs().real("upper_frequency_limit", 4000),
                       .bands = c.attrs().integer("filterbank_channel_count", 40),
                       .coefficients = c.attrs().integer("dct_coefficient_count", 13)},
                  c.inputs(0, 2));
}

Results ctc_greedy(const Context& c) {
  return emit_all(CtcGreedyDecode{c.attrs().flag("merge_repeated", false), c.attrs().integer("blank_index", -1)},
                  c.inputs(0, 2));
}

Results ctc_beam_search(const Context& c) {
  const CtcBeamSearch op{c.attrs().integer("beam_width"), c.attrs().integer("top_paths"),
                         c.attrs().flag("merge_repeated", true)};
  return emit_all(op, c.inputs(0, 2));
}

/// (logits, the labels' indices, their values, lengths)
Results ctc_loss(const Context& c) {
  const CtcLoss op{.blank_is_first = c.op() == "CTCLossV2",
                   .collapses_labels = c.attrs().flag("preprocess_collapse_repeated", false),
                   .merges_repeats = c.attrs().flag("ctc_merge_repeated", true),
                   .skips_long_labels = c.attrs().flag("ignore_longer_outputs_than_inputs", false)};
  const Rows labels = Rows::of_ids(gather(c.input(1), c.input(1).integer(0), 1), dim_of(c.input(0), 1));
  if (!op.blank_is_first) check(binary(Binary::Kind::Greater, labels.lengths(), 0), "an example has no labels");
  return emit_all(op, {c.input(0), labels.splits, c.input(2), c.input(3)});
}

}  // namespace

void add_signal_ops(Table& table) {
  table.add("AudioSpectrogram", audio_spectrogram);
  table.add("CTCBeamSearchDecoder", ctc_beam_search);
  table.add("CTCGreedyDecoder", ctc_greedy);
  table.add("CTCLoss CTCLossV2", ctc_loss);
  table.add("DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng", decode_picture);
  table.add("DecodeRaw", decode_raw);
  table.add("DecodeWav", decode_wav);
  table.add("Mfcc", mfcc);
  for (const int64_t rank : {1, 2, 3}) {
    const std::string name = rank == 1 ? "FFT" : text("FFT{}D", rank);
    table.add_same(name, Fft{.rank = rank}, 1);
    table.add_same("I" + name, Fft{.rank = rank, .inverse = true}, 1);
    table.add_same("R" + name, Fft{.rank = rank, .real = true}, 2);
    table.add_same("IR" + name, Fft{.rank = rank, .inverse = true, .real = true}, 2);
  }
}

}  // namespace thaw::tf
